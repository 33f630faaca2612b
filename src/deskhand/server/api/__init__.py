"""The routes under `/api/projects/P`, one file for each kind of thing."""
