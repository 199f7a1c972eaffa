"""What Python text and notebooks hold. Nothing here runs it, and only `names` compiles it."""
