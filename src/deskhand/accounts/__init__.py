"""The people who sign in to the console: their accounts, one-time links and sessions."""

from deskhand.accounts.accounts import ROLES, Account, Accounts, Role

__all__ = ["ROLES", "Account", "Accounts", "Role"]
