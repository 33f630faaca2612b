agent: reception
customer: nora
steps:
- say: Just so you know, I use a wheelchair.
  calls:
  - tool: memory_save
    args: {$matches: \bwheelchair\b}
then: {only: true}
