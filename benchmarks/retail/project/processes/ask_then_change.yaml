# Every action goes through here. No agent lists this process, or the one that it calls.
description: Work out a change, put it to the customer, and make it if they say yes.
nodes:
  - if: not run.customer
    then: [{fail: "Identify the customer first, by e-mail or by name and zip code."}]
  - id: offer
    process:
      name: change
      input: {action: "{{ input.action }}", request: "{{ input.request }}", agreed: null}
  - confirm: {question: "{{ nodes.offer.question }}", timeout: 1h}
  - id: made
    process:
      name: change
      input:
        action: "{{ input.action }}"
        request: "{{ input.request }}"
        agreed: "{{ nodes.offer.question }}"
output: "{{ nodes.made }}"
