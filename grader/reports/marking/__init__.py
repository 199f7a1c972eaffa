"""The local web page on which written answers are marked."""
