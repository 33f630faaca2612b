def double(amount: int) -> int:
    """Twice the amount."""
    return 2 * amount
