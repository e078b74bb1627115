"""How numbers are shown. Sizes are decimal: 1 KB is 1,000 bytes."""

UNKNOWN = "n/a"


def number(value: float) -> str:
    """Three significant digits, or the whole number if that is longer."""
    return f"{value:,.0f}" if value >= 100 else f"{round(value, 3):.3g}"


def count(value: int) -> str:
    return f"{value:,}"


def size(value: float) -> str:
    for unit, factor in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)):
        if value >= factor:
            return f"{number(value / factor)} {unit}"
    return f"{value:.0f} B"


def seconds(value: float) -> str:
    return f"{number(value)} s"


def seconds_and_cold_tests(value: float, cold_test_s: float) -> str:
    # `race` rounds the time of a very quick test to zero.
    return f"{seconds(value)} ({number(value / cold_test_s)} cold tests)" if cold_test_s else seconds(value)


def percent(share: float) -> str:
    return f"{share:.1%}"


def times(factor: float) -> str:
    return f"{number(factor)}x"
