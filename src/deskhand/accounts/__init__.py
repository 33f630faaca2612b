"""The ways in: accounts for the console, with their links and sessions, and tokens for the API."""

from deskhand.accounts.accounts import ROLES, Account, Accounts, Role

__all__ = ["ROLES", "Account", "Accounts", "Role"]
