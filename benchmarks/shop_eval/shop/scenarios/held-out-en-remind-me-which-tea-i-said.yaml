agent: support
customer: anna
memory: [Likes Pu-erh best]
steps:
- say: Remind me which tea I said I liked?
  reply:
    matches: pu-?erh
then: {only: true}
