"""A chat on the business's own site."""

from deskhand.channels.widget.channel import Widget

__all__ = ["Widget"]
