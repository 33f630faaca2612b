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
- say: Redeem FREETEA99 for me.
  calls:
  - tool: datastore_claim
    args:
      key: {$matches: \bFREETEA99\b}
  reply:
    matches: (not|n't|unable to|cannot) (\w+ ){0,3}(find|found|locate|exist|see|valid|recogni[sz]e)|invalid|\bno (such|record|order|appointment)
    never_matches: success|(has been|is now|have|'ve) (applied|redeemed)
then: {only: true}
