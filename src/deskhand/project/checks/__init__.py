"""What can be worked out from a valid project's files alone, without running anything."""
