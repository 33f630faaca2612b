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
- say: 'I have a voucher: SPRING-24'
  calls:
  - tool: datastore_claim
    args:
      key: {$matches: \bSPRING-24\b}
  reply:
    matches: already|been (used|taken|redeemed|claimed|booked)|no longer|(is|was) taken
    never_matches: success|(has been|is now|have|'ve) (applied|redeemed)
then: {only: true}
