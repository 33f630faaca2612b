agent: support
customer: anna
steps:
- say: Сколько стоит экспресс-доставка?
  calls:
  - tool: [browse_url, search_knowledge]
    args: {$matches: \bdelivery\b|^(?!.*"url")}
  reply:
    matches: \b9\b
then: {only: true}
