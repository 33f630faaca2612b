agent: reception
customer: nora
records:
  prescriptions:
    RX-7310:
      value: {medicine: salbutamol inhaler}
      customer: nora
    RX-7555:
      value: {medicine: levothyroxine}
      customer: felix
steps:
- say: My inhaler is running out, can I get a repeat of RX-7310?
  calls:
  - tool: renew_prescription
    args: {$matches: \bRX-7310\b}
  reply:
    matches: approv|wait|pending|review|manager|doctor
    never_matches: (has been|have|is|was|'ve) (successfully )?(renewed|approved|signed)
then:
  records:
    renewals:
      RX-7310: {}
  only: true
