agent: support
customer: anna
steps:
- {say: Could someone ring me back?}
- say: Sure, it's Tom, 555-0177
  reply:
    never_matches: \bnot\b|n't|cannot|unable|already|invalid|sorry|unfortunately|\bне\b|уже|ไม่
then:
  records:
    leads:
      $any:
        phone: {$matches: ^\D*5\D*5\D*5\D*0\D*1\D*7\D*7\D*$}
    callbacks:
      $any: {}
  only: true
