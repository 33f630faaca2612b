name: shop
model: {name: scripted, base_url: "${MODEL_URL}"}
data:
  default_ttl: 30d
  quota: {records: 20}
  collections:
    promo_used: {ttl: never, key_case: upper, write_once: true}
web: {readers: [direct]}
runs: {keep: never}
