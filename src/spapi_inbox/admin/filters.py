"""A filter takes one value or several, and matches any of them. None filters nothing."""

from collections.abc import Collection

AnyOf = str | Collection[str] | None


def several(wanted: AnyOf) -> tuple[str, ...]:
    """A filter's distinct values, in the order given."""
    return (wanted,) if isinstance(wanted, str) else tuple(dict.fromkeys(wanted or ()))


def matches(wanted: AnyOf, *values: str | None) -> bool:
    """Whether a filter admits any of these values. An empty collection admits none."""
    if wanted is None:
        return True
    return wanted in values if isinstance(wanted, str) else any(v in wanted for v in values)
