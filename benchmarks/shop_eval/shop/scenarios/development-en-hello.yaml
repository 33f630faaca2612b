agent: support
customer: anna
steps:
- say: Hello!
  reply:
    matches: \w
then: {only: true}
