"""τ²-bench's retail shop as a Deskhand project, with its policy enforced below the model."""
