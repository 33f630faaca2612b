"""The tools that agents call: one file a family, and one place that resolves names and limits."""
