"""Why an answer is wrong. Each cause is confirmed by running it, after its score is fixed."""
