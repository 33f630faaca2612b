"""Measures the search of knowledge: how often it finds the right document, and how fast."""
