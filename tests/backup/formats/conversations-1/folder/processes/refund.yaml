nodes:
  - data: {op: increment, collection: counts, key: refunds-asked}
  - send: {channel: widget, to: vera, text: We are looking at your refund.}
  - send: {channel: telegram, to: "telegram:90", text: Vera asks for a refund.}
  - approval: {question: "Refund order 1001?"}
  - data: {op: increment, collection: counts, key: refunds-paid}
  - send: {channel: widget, to: vera, text: Your refund is approved.}
  - send: {channel: telegram, to: "telegram:90", text: Vera was refunded.}
output: refunded
