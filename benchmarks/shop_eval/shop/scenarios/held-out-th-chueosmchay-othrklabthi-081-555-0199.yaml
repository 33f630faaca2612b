agent: support
customer: anna
steps:
- say: ชื่อสมชาย โทรกลับที่ 081-555-0199 ครับ
  reply:
    never_matches: \bnot\b|n't|cannot|unable|already|invalid|sorry|unfortunately|\bне\b|уже|ไม่
then:
  records:
    leads:
      $any:
        phone: {$matches: ^\D*0\D*8\D*1\D*5\D*5\D*5\D*0\D*1\D*9\D*9\D*$}
    callbacks:
      $any: {}
  only: true
