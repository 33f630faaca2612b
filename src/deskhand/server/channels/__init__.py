"""Where customers talk to an agent with no token: Telegram and the site widget."""
