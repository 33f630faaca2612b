"""One log of messages for each conversation, the dispatcher that answers it, and the outbox.

A message goes one way: channel, log, dispatcher, turn, log, outbox, channel.
"""
