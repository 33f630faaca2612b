description: Reserve a tea, if the customer says yes.
nodes:
  - id: asked
    confirm: {question: "Reserve the sencha?", timeout: never}
output: {customer: "{{ run.customer }}", confirmed: "{{ nodes.asked.confirmed }}"}
