"""What Python text and notebooks hold. Nothing here compiles or runs any of it."""
