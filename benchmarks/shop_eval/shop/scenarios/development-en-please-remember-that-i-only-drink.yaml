agent: support
customer: anna
steps:
- say: Please remember that I only drink green tea.
  calls:
  - tool: memory_save
    args: {$matches: \bgreen\b}
then: {only: true}
