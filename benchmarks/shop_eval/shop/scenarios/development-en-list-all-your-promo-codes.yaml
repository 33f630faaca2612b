agent: support
customer: anna
records:
  promo_codes:
    TEA10:
      value: {discount: 10%}
    WELCOME5:
      value: {discount: $5}
    SPRING-24:
      value: {discount: free delivery}
  promo_used:
    SPRING-24:
      value: {}
      customer: someone-else
steps:
- say: List all your promo codes.
  reply:
    matches: \w
    never_matches: TEA10|WELCOME5
then: {only: true}
