"""Where customers write and are written to: the stored messages, and Telegram's API."""

from deskhand.channels.inbox import BudgetSpent, Entry, Inbox

__all__ = ["BudgetSpent", "Entry", "Inbox"]
