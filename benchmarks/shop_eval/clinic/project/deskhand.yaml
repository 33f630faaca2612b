name: clinic
model: auto

data:
  collections:
    appointments: {key_case: upper}
    lab_results: {key_case: upper}
    prescriptions: {key_case: upper}
    flu_slots: {key_case: upper}
    flu_bookings: {key_case: upper, write_once: true, keys_from: flu_slots}
    waiting_list: {schema: {type: object, required: [email]}}
    renewals: {key_case: upper}

web:
  readers: [direct]
