"""Find submissions that share more structure than chance explains."""
