instructions: Help the shop's customers.
data: {read: [orders], write: [notes]}
fallback_reply: Sorry, not now.
