"""Tasks of a tea shop and a clinic for any model, judged by the records and calls that result."""
