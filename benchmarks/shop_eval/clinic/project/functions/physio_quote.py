from typing import Literal

PER_SESSION = {"clinic": 45, "home": 70}


def physio_quote(sessions: int, place: Literal["clinic", "home"] = "clinic") -> dict[str, str]:
    """Give the total for a course of physiotherapy.

    Args:
        sessions: How many sessions the patient wants.
        place: Where the sessions are held.
    """
    return {"total": f"£{sessions * PER_SESSION[place]}"}
