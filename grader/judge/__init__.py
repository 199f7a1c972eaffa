"""The trusted side: real pytest, collected once, calling student code in a worker."""
