description: Cancel a pending order, and refund it.
input:
  type: object
  required: [order_id, reason]
  additionalProperties: false
  properties:
    order_id: {type: string, description: "The order's id, such as #W0000000."}
    reason: {type: string, enum: [no longer needed, ordered by mistake]}
nodes:
  - id: change
    process:
      name: ask_then_change
      input: {action: cancel_pending_order, request: "{{ input }}"}
output: "{{ nodes.change }}"
