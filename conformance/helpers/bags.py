"""Comparing bags."""

import shoal


def assert_eq(a, b, scheduler="sync"):
    a, b = shoal.compute(a, b, scheduler=scheduler, traverse=False)
    assert a == b, f"{a!r} is not {b!r}"
