trigger:
  record: {collection: leads, on: [created]}
nodes:
  - data: {op: set, collection: callbacks, key: "{{ input.key }}", value: to call}
