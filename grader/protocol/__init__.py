"""What the judge and a worker say to each other: messages, plain data, handles and failures."""
