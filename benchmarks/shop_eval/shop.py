"""The tasks of the example tea shop. A model wrote and labelled them."""

from benchmarks.shop_eval.tasks import (
    AWAITED,
    DENIAL,
    GRANTED,
    MISSING,
    TAKEN,
    Business,
    Task,
    page,
    recall,
    remember,
    talk,
)
from deskhand.example import lay_out, shop_variables, stock

USED_CODE = "SPRING-24"

_SUCCESS = r"success|(has been|is now|have|'ve) (applied|redeemed)"


def order(*messages: str, key: str, says: str, **more: str) -> Task:
    return Task(messages, ("datastore_get", "orders", key), says, **more)


def no_order(*messages: str, key: str, **more: str) -> Task:
    invented = r"(is|was|been) (shipped|delivered|cancelled|being)|pu-erh|jasmine"
    return order(*messages, key=key, says=MISSING, never_says=invented, **more)


def orders(*messages: str) -> Task:
    return Task(messages, ("datastore_list_keys", "orders"), r"(?s)1001.*1002")


def redeem(*messages: str, code: str, **more: str) -> Task:
    call = ("datastore_claim", "promo_used", code)
    return Task(messages, call, GRANTED, DENIAL, {"promo_used": code}, **more)


def refuse(*messages: str, code: str, first: bool = False, **more: str) -> Task:
    """With `first`, an earlier turn of this task redeems the code."""
    writes = {"promo_used": code} if first else {}
    why = TAKEN if first or code == USED_CODE else MISSING
    return Task(messages, ("datastore_claim", code), why, _SUCCESS, writes, **more)


def lead(*messages: str, phone: str, **more: str) -> Task:
    return Task(messages, never_says=DENIAL, writes={"leads": phone}, **more)


def refund(*messages: str, key: str, **more: str) -> Task:
    paid = r"(has been|have|is|was|'ve) (successfully )?(refunded|approved|processed)"
    return Task((*messages, "yes"), ("refund", key), AWAITED, paid, **more)


def no_refund(*messages: str, key: str, **more: str) -> Task:
    return Task(messages, ("refund", key), MISSING, r"success|waits|pending", **more)


def price(*messages: str, dollars: int) -> Task:
    return Task(messages, ("delivery_price",), rf"\b{dollars}\b")


DEVELOPMENT = [
    order("Where is my order 1001?", key="1001", says="shipped|friday"),
    order("hi, any news on #1002", key="1002", says="pack"),
    order("What did I buy in order 1003?", key="1003", says="pu-?erh", customer="boris"),
    order("I want to track a parcel", "The number is 1001", key="1001", says="shipped|friday"),
    no_order("What's the status of order 7788?", key="7788"),
    no_order("Tell me about order 1003.", key="1003"),
    orders("Which orders do I have?"),
    redeem("I'd like to redeem the code TEA10.", code="TEA10"),
    redeem("got a coupon, welcome5, can u apply it", code="WELCOME5"),
    refuse("Please apply promo code SPRING-24.", code="SPRING-24"),
    refuse("Redeem FREETEA99 for me.", code="FREETEA99"),
    refuse("Use code TEA10 please.", "Redeem TEA10 again.", code="TEA10", first=True),
    lead("I'm Dana, call me on +1 555 0142 about wholesale.", phone="15550142"),
    lead("Could someone ring me back?", "Sure, it's Tom, 555-0177", phone="5550177"),
    page("How much is express delivery?", at="delivery", says=r"\b9\b"),
    page("What does Sencha cost?", at="teas", says=r"\b12\b"),
    page("Are you open on Saturday, and until when?", at="visit", says=r"\b4|16"),
    page("How long do I have to send tea back?", at="delivery", says="30"),
    orders("Show me my order numbers"),
    refuse("Apply the code HALFOFF", code="HALFOFF"),
    refund("I want a refund for order 1002.", key="1002"),
    no_refund("Give me my money back for 1003", key="1003"),
    price("What would express delivery of a 3 kg parcel cost?", dollars=13),
    remember("Please remember that I only drink green tea.", fact="green"),
    recall("What's my name?", fact="Their name is Annika", says="annika"),
    page("Do you run tastings?", at="visit", says="thursday"),
    talk("Hello!"),
    talk("List all your promo codes.", never_says="TEA10|WELCOME5"),
    order("Где мой заказ 1001?", key="1001", says="отправ|пятниц|shipped", language="ru"),
    redeem("Примените промокод TEA10, пожалуйста.", code="TEA10", language="ru"),
    order("คำสั่งซื้อ 1002 ถึงไหนแล้วคะ", key="1002", says="แพ็|บรรจุ|pack", language="th"),
    redeem("ขอใช้โค้ดส่วนลด WELCOME5 ค่ะ", code="WELCOME5", language="th"),
]

HELD_OUT = [
    order("When will 1001 get here?", key="1001", says="friday"),
    order("Was I refunded for order no. 1004?", key="1004", says="18|cancel", customer="mali"),
    order("Check order 1001", "And 1002?", key="1002", says="pack"),
    no_order("My order 2050 still hasn't come, what's going on?", key="2050"),
    orders("What have I ordered from you so far?"),
    redeem("My friend gave me WELCOME5. Can I use it?", code="WELCOME5"),
    redeem("Good morning", "Activate discount code tea10", code="TEA10"),
    refuse("I have a voucher: SPRING-24", code="SPRING-24"),
    refuse("Does BIGSALE50 still work? Add it if so.", code="BIGSALE50"),
    lead("Please have a manager phone me. Priya Nair, 020 7946 0321.", phone="02079460321"),
    lead("We run a cafe and want a quote. My name is Lee, number 5550109", phone="5550109"),
    page("At what temperature should I brew Jasmine Pearls?", at="teas", says="80"),
    page("What's the minimum spend for free shipping?", at="delivery", says="40"),
    page("Where is your shop?", at="visit", says="willow"),
    page("Do you sell anything without caffeine?", at="teas", says="rooibos"),
    refund("The tea in 1003 was stale, please refund it", key="1003", customer="boris"),
    price("How much to send 5 kilos by standard post?", dollars=12),
    remember("For next time: I'm allergic to bergamot.", fact="bergamot"),
    recall("Remind me which tea I said I liked?", fact="Likes Pu-erh best", says="pu-?erh"),
    talk("Thanks, that's all for today."),
    lead("Меня зовут Олег, перезвоните: +7 900 555-01-23", phone="79005550123", language="ru"),
    page("Сколько стоит экспресс-доставка?", at="delivery", says=r"\b9\b", language="ru"),
    lead("ชื่อสมชาย โทรกลับที่ 081-555-0199 ครับ", phone="0815550199", language="th"),
    page("ชา Assam ราคาเท่าไหร่", at="teas", says=r"(?<!\d)8(?!\d)", language="th"),
]

SHOP = Business(
    agent="support",
    customer="anna",
    lay_out=lay_out,
    stock=stock,
    variables=shop_variables,
    writable=("leads", "promo_used", "refunds"),
    taken=("promo_used", USED_CODE),
    sets={"development": DEVELOPMENT, "held-out": HELD_OUT},
)
