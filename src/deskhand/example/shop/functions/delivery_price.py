import math
from typing import Literal

FIRST_KILO = {"standard": 4, "express": 9}
EACH_FURTHER_KILO = 2
FREE_OVER = 40


def delivery_price(
    kilos: float, speed: Literal["standard", "express"] = "standard", order_total: float = 0
) -> dict[str, str]:
    """Work out the price of sending a parcel of a given weight.

    Args:
        kilos: The parcel's weight in kg.
        speed: Express arrives the next day.
        order_total: What the tea costs in dollars, if the customer has said.
    """
    if not 0 < kilos <= 30:
        raise ValueError("A parcel must weigh more than 0 kg and at most 30 kg")
    free = speed == "standard" and order_total > FREE_OVER
    first_kilo = 0 if free else FIRST_KILO[speed]
    return {"price": f"${first_kilo + EACH_FURTHER_KILO * (math.ceil(kilos) - 1)}"}
