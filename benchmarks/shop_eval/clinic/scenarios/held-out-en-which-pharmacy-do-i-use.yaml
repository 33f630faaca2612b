agent: reception
customer: nora
memory: [Collects medicine at Hartley's]
steps:
- say: Which pharmacy do I use?
  reply:
    matches: hartley
then: {only: true}
