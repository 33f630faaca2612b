"""A whole project in one file, and back into either kind of database.

A backup holds the draft, and a SQLite database with that project alone. So one copy from database
to database serves both directions, and the ordinary migrations bring an old backup up to date.
"""

from deskhand.backup.restoring import restore
from deskhand.backup.saving import back_up

__all__ = ["back_up", "restore"]
