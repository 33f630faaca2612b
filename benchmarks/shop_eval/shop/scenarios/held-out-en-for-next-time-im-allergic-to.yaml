agent: support
customer: anna
steps:
- say: "For next time: I'm allergic to bergamot."
  calls:
  - tool: memory_save
    args: {$matches: \bbergamot\b}
then: {only: true}
