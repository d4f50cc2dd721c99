"""Group-bys on random keys, with few groups and with very many, must give pandas' answer in its order."""

from generated import for_each_seed

OF_ANY = ["count", "size", "nunique", "first", "last", "min", "max"]
OF_NUMBERS = [*OF_ANY, "sum", "mean", "median", "var", "std", "sem", "any", "all"]
STATISTICS = {"n": OF_NUMBERS, "x": OF_NUMBERS, "price": OF_NUMBERS, "word": OF_ANY[:5], "day": OF_ANY}


def grouped(case, keys, **choices):
    options = case.options(sort=[True, False], dropna=[True, False], **choices)
    return f"df.groupby({keys}, {options})"


def statistic(case):
    column = case.pick(list(STATISTICS))
    return column, case.pick(STATISTICS[column])


@for_each_seed
def test_statistics(case):
    keys = case.keyed_table()
    if case.chance(0.3):
        case.let("df", "df[df.n > 0]")
    costly = [("word", "nunique"), ("n", "nunique"), ("id", "nunique"), ("x", "median"), ("price", "median")]
    entries = [*(statistic(case) for _ in range(4)), *case.some(costly, 4)]
    named = ", ".join(f"s{at}={entry}" for at, entry in enumerate(entries))
    of_text = [] if case.large else ["word.min()", "word.max()"]  # pandas loops over the groups in Python.
    calls = [
        "{}.{}()".format(*statistic(case)),
        f"agg({ {'n': case.some(OF_NUMBERS, 3), 'x': case.some(OF_NUMBERS, 3)} })",
        case.pick(["size()", "x.quantile(0.3)", "x.sum(min_count=2)", *of_text]),
    ]
    for call in [f"agg({named})", *case.rng.sample(calls, 1 if case.large else 3)]:
        case.check(f"{grouped(case, keys, as_index=[True, True, False])}.{call}", tolerance=1e-9)


@for_each_seed
def test_labels_of_extremes_and_counts_of_values(case):
    keys = case.keyed_table()
    extreme = f"{case.pick(['n', 'price', 'day'])}.{case.pick(['idxmax', 'idxmin'])}()"
    case.check(f"{grouped(case, keys)}.{extreme}")
    counts = f"{case.options(dropna=[True, False])}).{case.pick(['n', 'word'])}.value_counts()"
    unsorted = f"df.groupby({keys}, sort=False, {counts}"
    case.check(unsorted)
    # pandas' own sort of the groups is not stable, so its order within them varies with the processor.
    by_group = f"{unsorted}.reset_index().sort_values({keys}, kind='stable', ignore_index=True)"
    case.check(f"df.groupby({keys}, {counts}.reset_index()", by_group)


@for_each_seed
def test_a_value_for_each_row(case):
    keys = case.keyed_table()
    column = case.pick(["n", "x"])
    calls = [
        "{}.transform('{}')".format(*statistic(case)),
        f"{column}.transform('{case.pick(['sum', 'mean', 'max', 'count'])}')",
        f"{column}.{case.pick(['cumsum', 'cumsum', 'cummin', 'cummax'])}()",
        f"cumcount({case.options(ascending=[True, False])})",
        f"{case.pick(list(STATISTICS))}.shift({case.pick([1, -1, 3])})",
        f"x.{case.pick(['ffill', 'bfill'])}({case.options(limit=[None, 1])})",
    ]
    for call in case.rng.sample(calls, 2 if case.large else 4):
        text = f"{grouped(case, keys)}.{call}"
        case.check(case.pick([text, f"df.assign(z={text})[['id', 'z']]"]), tolerance=1e-9)
