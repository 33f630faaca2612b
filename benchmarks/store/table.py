"""A Markdown table, printed a row at a time."""


def head(title, *columns):
    print(f"\n### {title}\n")
    row(*columns, "Target", "Verdict")
    row(*["---"] * (len(columns) + 2))


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def verdict(figure, *, at_least=None, at_most=None, unit=""):
    """The last two cells of a row."""
    if at_least is not None:
        return f"at least {at_least}{unit}", "met" if figure >= at_least else "**missed**"
    if at_most is not None:
        return f"at most {at_most}{unit}", "met" if figure <= at_most else "**missed**"
    return "none", ""
