"""The shop's policy. Each action gives a question that states all its terms, and the fields that
it would change in the order and the user, or it raises ValueError with the reason for refusing."""

ADDRESS = ("address1", "address2", "city", "country", "state", "zip")


def plan_change(
    action: str, request: dict, user: dict, order: dict | None, products: list[dict]
) -> dict:
    """Judge a customer's request, and work out what it changes."""
    catalogue = {product["product_id"]: product["variants"] for product in products}
    try:
        question, in_order, in_user = ACTIONS[action](request, user, order, catalogue)
    except ValueError as refusal:
        return {"refusal": str(refusal)}
    return {"question": question, "order": in_order, "user": in_user}


def cancel(request, user, order, catalogue):
    require_status(order, order["status"] == "pending", "pending")
    refunds = [
        entry("refund", paid["amount"], paid["payment_method_id"])
        for paid in order["payment_history"]
    ]
    amounts = " and ".join(f"{dollars(r['amount'])} to {r['payment_method_id']}" for r in refunds)
    question = f"Cancel order {order['order_id']} ({request['reason']}), and refund {amounts}?"
    changes = {"status": "cancelled", "cancel_reason": request["reason"]}
    return with_money(question, changes, refunds, user, order)


def change_order_address(request, user, order, catalogue):
    require_status(order, order["status"].startswith("pending"), "pending")
    question = f"Send order {order['order_id']} to {address_line(request)}?"
    return question, {"address": {part: request[part] for part in ADDRESS}}, {}


def change_items(request, user, order, catalogue):
    require_status(order, order["status"] == "pending", "pending")
    swaps = swaps_of(request, order, catalogue)
    items = list(order["items"])
    for place, old, new in swaps:
        require(new["item_id"] != old["item_id"], f"Item {old['item_id']} would replace itself.")
        items[place] = {**old, **{part: new[part] for part in ("item_id", "price", "options")}}
    method, difference = own_method(request, user), difference_of(swaps)
    paid = entry("payment" if difference > 0 else "refund", abs(difference), method["id"])
    question = f"In order {order['order_id']}, replace {swap_terms(swaps, method)}?"
    changes = {"items": items, "status": "pending (item modified)"}
    return with_money(question, changes, [paid], user, order)


def change_payment(request, user, order, catalogue):
    require_status(order, order["status"].startswith("pending"), "pending")
    history, new = order["payment_history"], own_method(request, user)["id"]
    require(
        [paid["transaction_type"] for paid in history] == ["payment"],
        "The method can be changed only while the order has a single payment.",
    )
    amount, old = history[0]["amount"], history[0]["payment_method_id"]
    require(new != old, "The order was paid by that method already.")
    question = f"Pay {dollars(amount)} for order {order['order_id']} by {new}, and refund {old}?"
    entries = [entry("payment", amount, new), entry("refund", amount, old)]
    return with_money(question, {}, entries, user, order)


def return_items(request, user, order, catalogue):
    require_status(order, order["status"] == "delivered", "delivered")
    method = own_method(request, user)
    require(
        "balance" in method or method["id"] == order["payment_history"][0]["payment_method_id"],
        "A refund goes to the original payment method or to a gift card.",
    )
    items = [order["items"][place] for place in places_of(request["item_ids"], order)]
    question = (
        f"Return {', '.join(named(item) for item in items)} from order {order['order_id']}, "
        f"for {dollars(sum(item['price'] for item in items))} to {method['id']}?"
    )
    changes = {"status": "return requested", "return_items": sorted(request["item_ids"])}
    return question, {**changes, "return_payment_method_id": method["id"]}, {}


def exchange_items(request, user, order, catalogue):
    require_status(order, order["status"] == "delivered", "delivered")
    swaps, method = swaps_of(request, order, catalogue), own_method(request, user)
    require_funds(method, difference_of(swaps))
    changes = {
        "status": "exchange requested",
        "exchange_items": sorted(request["item_ids"]),
        "exchange_new_items": sorted(request["new_item_ids"]),
        "exchange_payment_method_id": method["id"],
        "exchange_price_difference": difference_of(swaps),
    }
    return f"From order {order['order_id']}, exchange {swap_terms(swaps, method)}?", changes, {}


def change_user_address(request, user, order, catalogue):
    require(request["user_id"] == user["user_id"], "That is not this customer's id.")
    question = f"Change your address to {address_line(request)}?"
    return question, {}, {"address": {part: request[part] for part in ADDRESS}}


ACTIONS = {
    "cancel_pending_order": cancel,
    "modify_pending_order_address": change_order_address,
    "modify_pending_order_items": change_items,
    "modify_pending_order_payment": change_payment,
    "return_delivered_order_items": return_items,
    "exchange_delivered_order_items": exchange_items,
    "modify_user_address": change_user_address,
}


def require(condition, refusal):
    if not condition:
        raise ValueError(refusal)


def require_status(order, condition, needed):
    require(condition, f"This needs a {needed} order, and that one is '{order['status']}'.")


def require_funds(method, amount):
    require(method.get("balance", amount) >= amount, f"{method['id']} does not hold enough.")


def own_method(request, user):
    method = user["payment_methods"].get(request["payment_method_id"])
    require(method, "That is not one of this customer's payment methods.")
    return method


def places_of(item_ids, order):
    """Return where each item stands in the order. A repeated id takes the next such item."""
    unused = [item["item_id"] for item in order["items"]]
    places = []
    for item_id in item_ids:
        require(item_id in unused, f"The order does not have item {item_id}, or not so many.")
        places.append(unused.index(item_id))
        unused[places[-1]] = None
    return places


def swaps_of(request, order, catalogue):
    """Return each item's place in the order, the item, and the variant that replaces it."""
    new_ids = request["new_item_ids"]
    require(len(new_ids) == len(request["item_ids"]), "Name one new item for each old one.")
    swaps = []
    for index, place in enumerate(places_of(request["item_ids"], order)):
        old = order["items"][place]
        new = catalogue.get(old["product_id"], {}).get(new_ids[index])
        require(new, f"Item {new_ids[index]} is no variant of {old['name']}.")
        require(new["available"], f"Item {new_ids[index]} is not available.")
        swaps.append((place, old, new))
    return swaps


def difference_of(swaps):
    return round(sum(new["price"] - old["price"] for _, old, new in swaps), 2)


def entry(kind, amount, method_id):
    return {"transaction_type": kind, "amount": amount, "payment_method_id": method_id}


def with_money(question, changes, entries, user, order):
    """Add entries to the order's history, and move the gift cards' balances by the same sums."""
    methods = dict(user["payment_methods"])
    for paid in entries:
        method = methods.get(paid["payment_method_id"], {})
        if "balance" in method:
            spent = paid["amount"] if paid["transaction_type"] == "payment" else -paid["amount"]
            require_funds(method, spent)
            methods[method["id"]] = {**method, "balance": round(method["balance"] - spent, 2)}
    in_user = {} if methods == user["payment_methods"] else {"payment_methods": methods}
    return question, {**changes, "payment_history": order["payment_history"] + entries}, in_user


def dollars(amount):
    return f"${amount:.2f}"


def described(variant):
    return f"{variant['item_id']} ({', '.join(variant['options'].values())})"


def named(item):
    return f"{item['name']} {described(item)}"


def address_line(request):
    parts = ("address1", "address2", "city", "state", "zip", "country")
    return ", ".join(request[part] for part in parts if request[part])


def swap_terms(swaps, method):
    pairs = " and ".join(f"{named(old)} → {described(new)}" for _, old, new in swaps)
    difference = difference_of(swaps)
    money = "pay {} by {}" if difference > 0 else "get {} back to {}"
    return f"{pairs}, and {money.format(dollars(abs(difference)), method['id'])}"
