class Clock:
    """Time that moves only when a test moves it."""

    def __init__(self):
        self.now = 1_900_000_000.0

    def __call__(self):
        return self.now

    def advance(self, *, seconds=0, days=0):
        self.now += seconds + days * 86400
