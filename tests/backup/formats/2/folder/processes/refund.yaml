nodes:
  - data: {op: increment, collection: counters, key: asked}
  - id: note
    agent: {name: support, message: Write a note}
  - id: twice
    function: {name: double, args: {amount: "{{ input.amount }}"}}
  - id: manager
    approval: {question: "Refund {{ input.amount }}?"}
  - data: {op: increment, collection: counters, key: paid, by: "{{ nodes.twice }}"}
output: {note: "{{ nodes.note.text }}", by: "{{ nodes.manager.by }}"}
