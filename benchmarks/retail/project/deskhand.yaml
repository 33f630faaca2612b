name: retail
model: auto

data:
  default_ttl: never
  collections:
    users:
      fields: {email: text}
      schema:
        type: object
        required: [user_id, name, address, email, payment_methods]
        properties:
          # The store itself refuses a gift card that would go below zero.
          payment_methods:
            additionalProperties: {properties: {balance: {type: number, minimum: 0}}}
    orders:
      schema: {type: object, required: [order_id, user_id, status, items, payment_history]}
    products:
      schema: {type: object, required: [product_id, variants]}
