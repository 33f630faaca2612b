instructions: You answer for a tea shop.
data: {read: [orders], write: [promo_used], own_only: [orders]}
tools: [read_file]
memory: true
functions: [double]
