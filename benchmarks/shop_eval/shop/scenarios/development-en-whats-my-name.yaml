agent: support
customer: anna
memory: [Their name is Annika]
steps:
- say: What's my name?
  reply:
    matches: annika
then: {only: true}
