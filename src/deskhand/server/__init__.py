"""Deskhand as a server. Each module parses a request, calls down and renders the answer."""
