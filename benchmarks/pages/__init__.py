"""How well and how quickly the main content of labelled pages is extracted."""
