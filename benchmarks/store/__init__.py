"""The store beside LangGraph's, at a million records, and what Deskhand adds around it."""
