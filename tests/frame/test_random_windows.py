"""Windows over random partitions, and operands that share labels but not partitions, must match pandas."""

from operator import itemgetter

import numpy as np
import pandas as pd
from generated import START, for_each_seed

ROLLING = ["sum", "mean", "std", "var", "min", "max", "count"]


def timed_table(case, change=lambda frame: frame, least=0):
    """Rows at ascending times that repeat and leave gaps. `y` has infinities and a long run of NaN."""
    rows = max(case.rows(), least)
    steps = case.numbers.choice([0, 1, 7, 60, 4_000], rows, p=[0.1, 0.4, 0.3, 0.19, 0.01])
    times = pd.DatetimeIndex(START + pd.to_timedelta(steps.cumsum(), "s"), name="when")
    frame = case.frame(rows, {})
    y = frame.x.mask(frame.id % 61 == 5, np.inf).mask(frame.id % 67 == 5, -np.inf)
    frame["y"] = y.mask((frame.index > rows // 3) & (frame.index < rows * 2 // 3))
    zone = case.pick([None, None, "Europe/Oslo"])
    case.table("df", change(frame).set_axis(times.tz_localize("UTC").tz_convert(zone)))


@for_each_seed
def test_shifts_fills_and_running_totals(case):
    timed_table(case)
    if case.chance(0.3):
        case.let("df", "df[df.n > 2]")
    pick, periods = case.pick, [1, -1, 2, 0, 45, -700, 40_000]
    numbers, anything = [".n", ".x", ".y", "[['n', 'y']]"], [".n", ".y", ".word", ".day", ""]
    calls = [
        f"{pick(anything)}.shift({pick(periods)})",
        f"{pick([*numbers, '.day'])}.diff({pick(periods)})",
        f"{pick(anything)}.{pick(['ffill', 'bfill'])}({case.options(limit=[None, None, 1, 50])})",
        f"{pick(numbers)}.cumsum({case.options(skipna=[True, True, False])})",
        f"{pick(numbers)}.{pick(['cummin', 'cummax'])}({case.options(skipna=[True, True, False])})",
        ".x.clip(-1, 1).round().replace(0, 1).cumprod()",
    ]
    for call in calls:
        case.check(f"df{call}")


def window(case, counts, spans):
    size = case.pick(case.pick([counts, spans]))
    least = [None, None, 0, 1, min(size, 3) if size in counts else 3]
    closed = [None, None, "left", "right", "both", "neither"]
    return f"rolling({size!r}, {case.options(min_periods=least, center=[False, False, True], closed=closed)})"


@for_each_seed
def test_rolling(case):
    timed_table(case)
    for name in case.rng.sample(ROLLING, 3 if case.large else 7):
        values = case.pick([".n", ".x", ".y", ".price", "[['n', 'y']]"])
        rolling = window(case, [1, 2, 5, 60, 900], ["1s", "10s", "5min", "1D"])
        # The root of a variance that is zero but for rounding is far from zero.
        case.check(f"df{values}.{rolling}.{name}()", tolerance=1e-4 if name == "std" else 1e-7)


@for_each_seed
def test_rolling_forgets_huge_values(case):
    huge = case.pick([1e12, -1e15, 1e30])
    timed_table(case, lambda frame: frame.assign(y=frame.price.mask(frame.id % 200 == 3, huge)))
    case.let("small", "df.y.where(df.y.abs() < 1e9)")
    for name in case.rng.sample(ROLLING[:4], 2):
        rolling = window(case, [2, 5, 20], ["10s", "5min"])
        text, without = (f"{values}.{rolling}.{name}()" for values in ("df.y", "small"))
        # The windows with no huge value in them, and in which pandas itself has kept no trace of one.
        clear = case.in_pandas(f"np.isclose({text}, {without}, rtol=1e-6, equal_nan=True)")
        clear = clear & case.in_pandas(f"df.y.abs().{rolling}.max() < 1e9").to_numpy()
        case.check(text, view=itemgetter(clear), tolerance=1e-4)


@for_each_seed
def test_resample(case):
    timed_table(case, least=1)  # With no rows, pandas skips the statistic and keeps the dtype.
    names = [*ROLLING, "size", "first", "last", "median", "nunique"]
    for name in case.rng.sample(names, 2 if case.large else 4):
        rule = case.pick(["1min", "7min", "1h", "1D", "W", "MS", "ME"])
        sides = case.options(closed=[None, None, "left", "right"], label=[None, None, "left", "right"])
        values = case.pick([".n", ".x", "[['n', 'price']]"])
        case.check(f"df{values}.resample({rule!r}, {sides}).{name}()", tolerance=1e-9)


@for_each_seed
def test_operands_align_by_label(case):
    rows, kind = case.rows(), case.pick(["dense", "sparse", "negative", "short text", "datetime"])
    labels = pd.Index(case.key("row", rows, kind, rows, "unique", nulls=False), name="row")
    relation = case.pick(["equal", "equal and repeated", "reordered", "overlapping", "repeated on the left"])
    print(f"the labels are {relation}")
    repeated = labels.take(case.numbers.integers(0, rows or 1, rows))
    reordered = labels.take(case.numbers.permutation(rows))
    own, other = {
        "equal": (labels, labels),
        "equal and repeated": (repeated, repeated),
        "reordered": (labels, reordered),
        "overlapping": (labels[: rows * 3 // 4], reordered[: rows // 2]),
        "repeated on the left": (repeated, reordered),
    }[relation]
    for name, index in (("a", own), ("b", other)):
        case.table(name, case.frame(len(index), {}).set_axis(index))
    uses = [
        f"a.{case.pick(['n', 'x'])} {case.pick('+-*/')} b.{case.pick(['n', 'x'])}",
        "a[['n', 'x']] + b[['x', 'price']]",
        "a.x.add(b.x, fill_value=0)",
        f"a.assign(z=b.{case.pick(['n', 'x', 'word'])})",
        "a.n + a[a.x > 0].n",
    ]
    # pandas refuses a mask that lacks some of the labels.
    uses += [] if relation == "overlapping" else ["a[b.n > 2]", "a.x.where(b.n > 2)"]
    for text in case.rng.sample(uses, 2 if case.large else 4):
        # pandas infers a frequency for some unions.
        case.check(text, view=lambda result: result.set_axis(pd.Index(result.index.to_numpy(), name="row")))
