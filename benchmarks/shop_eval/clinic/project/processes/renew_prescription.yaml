description: Ask a doctor to sign a repeat of a patient's prescription.
input:
  type: object
  required: [prescription]
  additionalProperties: false
  properties:
    prescription: {type: string, minLength: 1, description: The number on the label.}
nodes:
  - id: current
    data: {op: get, collection: prescriptions, key: "{{ input.prescription }}", own_only: true}
  - if: not nodes.current.found
    then:
      - stop: {renewed: false, message: "We have no such prescription in your name."}
  - data: {op: set, collection: renewals, key: "{{ nodes.current.key }}", value: {run: "{{ run.id }}"}}
  - id: doctor
    approval:
      question: "Repeat {{ nodes.current.value.medicine }} for {{ run.customer }}?"
      timeout: 3d
output: {renewed: "{{ nodes.doctor.approved }}"}
