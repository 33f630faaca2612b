nodes:
  - id: gift
    agent: {name: support, message: Claim the gift}
output: "{{ nodes.gift.text }}"
