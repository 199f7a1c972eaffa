"""The untrusted side: it loads a submission and answers the judge."""
