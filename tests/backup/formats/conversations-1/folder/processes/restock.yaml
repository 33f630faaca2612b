nodes:
  - data: {op: increment, collection: counts, key: restocks-begun}
  - send: {channel: telegram, to: "telegram:91", text: Restocking has begun.}
  - id: clerk
    agent: {name: support, message: Note the restock}
  - data: {op: increment, collection: counts, key: restocks-ended}
  - send: {channel: telegram, to: "telegram:91", text: Restocking has ended.}
output: "{{ nodes.clerk.text }}"
