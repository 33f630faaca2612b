description: Put a new lead on the staff's list of calls to make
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
output: {to_call: "{{ input.value.phone }}"}
