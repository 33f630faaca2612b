"""Compare an answer with what a release promised. A later release may add fields."""


def assert_has(actual, expected, path="answer"):
    """A mapping may have more keys, a list has just those items, and a type stands for a value."""
    if isinstance(expected, dict):
        for key, item in expected.items():
            assert key in actual, f"{path} lacks {key!r}: {actual!r}"
            assert_has(actual[key], item, f"{path}.{key}")
    elif isinstance(expected, list):
        assert isinstance(actual, list) and len(actual) == len(expected), f"{path} is {actual!r}"
        for index, item in enumerate(expected):
            assert_has(actual[index], item, f"{path}[{index}]")
    elif isinstance(expected, type):
        assert isinstance(actual, expected), f"{path} is {actual!r}, not {expected.__name__}"
    else:
        same_kind = isinstance(actual, bool) == isinstance(expected, bool)
        assert actual == expected and same_kind, f"{path} is {actual!r}, not {expected!r}"
