"""What a student runs: check, hint and submit."""
