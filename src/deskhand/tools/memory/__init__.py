"""What an agent remembers about a customer. It is apart from records, and never expires."""

from deskhand.tools.memory.facts import Fact, Memory
from deskhand.tools.memory.tools import describe_facts, memory_tools

__all__ = ["Fact", "Memory", "describe_facts", "memory_tools"]
