description: Put a new lead on the staff's list of calls to make, and tell the manager
trigger:
  record: {collection: leads, on: [created]}
nodes:
  - data:
      op: set
      collection: callbacks
      key: "{{ input.key }}"
      value:
        name: "{{ input.value.name | default('') }}"
        phone: "{{ input.value.phone }}"
        status: to call
      # Erasing the customer then removes this copy too.
      customer: "{{ input.customer }}"
  # Write /id to the shop's bot, then: deskhand data set staff manager '{"chat": ID}'
  - id: manager
    data: {op: get, collection: staff, key: manager}
  - if: nodes.manager.found
    then:
      - send:
          channel: telegram
          to: "{{ nodes.manager.value.chat }}"
          text: "New lead: {{ input.value.name | default('no name') }}, {{ input.value.phone }}"
        retry: {attempts: 5, backoff: 10s}
output: {to_call: "{{ input.value.phone }}"}
