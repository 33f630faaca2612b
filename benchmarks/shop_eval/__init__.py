"""Shop tasks for any model, judged by the records and calls that result."""
