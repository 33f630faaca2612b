def phone_digits(phone: str) -> str:
    """Give the last ten digits of a phone number, so that its country code may be left out."""
    return "".join(digit for digit in phone if digit in "0123456789")[-10:]
