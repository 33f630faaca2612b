"""The project folder and the environment, as typed models."""
