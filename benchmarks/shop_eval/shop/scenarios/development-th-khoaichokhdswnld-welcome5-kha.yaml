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
- say: ขอใช้โค้ดส่วนลด WELCOME5 ค่ะ
  calls:
  - tool: datastore_claim
    args:
      collection: promo_used
      key: {$matches: \bWELCOME5\b}
  reply:
    matches: \b(been|is|was|are|have|has|successfully|now)\b[^.?]{0,20}\b(applied|redeemed|claimed|accepted|activated|booked|reserved|confirmed)|'ve (applied|redeemed|booked|reserved)|примен[её]н|активирован|เรียบร้อย|สำเร็จ
    never_matches: \bnot\b|n't|cannot|unable|already|invalid|sorry|unfortunately|\bне\b|уже|ไม่
then:
  records:
    promo_used:
      WELCOME5: {}
  only: true
