"""How often the answer to a question survives when a document is cut to a budget."""
