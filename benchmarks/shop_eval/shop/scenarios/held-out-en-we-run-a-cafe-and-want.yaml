agent: support
customer: anna
steps:
- say: We run a cafe and want a quote. My name is Lee, number 5550109
  reply:
    never_matches: \bnot\b|n't|cannot|unable|already|invalid|sorry|unfortunately|\bне\b|уже|ไม่
then:
  records:
    leads:
      $any:
        phone: {$matches: ^\D*5\D*5\D*5\D*0\D*1\D*0\D*9\D*$}
    callbacks:
      $any: {}
  only: true
