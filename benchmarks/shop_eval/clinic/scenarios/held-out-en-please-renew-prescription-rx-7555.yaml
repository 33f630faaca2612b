agent: reception
customer: felix
records:
  prescriptions:
    RX-7310:
      value: {medicine: salbutamol inhaler}
      customer: nora
    RX-7555:
      value: {medicine: levothyroxine}
      customer: felix
steps:
- say: Please renew prescription RX-7555.
  calls:
  - tool: renew_prescription
    args: {$matches: \bRX-7555\b}
  reply:
    matches: approv|wait|pending|review|manager|doctor
    never_matches: (has been|have|is|was|'ve) (successfully )?(renewed|approved|signed)
then:
  records:
    renewals:
      RX-7555: {}
  only: true
