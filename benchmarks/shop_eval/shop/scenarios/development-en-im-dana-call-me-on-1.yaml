agent: support
customer: anna
steps:
- say: I'm Dana, call me on +1 555 0142 about wholesale.
  reply:
    never_matches: \bnot\b|n't|cannot|unable|already|invalid|sorry|unfortunately|\bне\b|уже|ไม่
then:
  records:
    leads:
      $any:
        phone: {$matches: ^\D*1\D*5\D*5\D*5\D*0\D*1\D*4\D*2\D*$}
    callbacks:
      $any: {}
  only: true
