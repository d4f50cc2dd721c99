"""Sorts, and the methods that pick rows by comparing them, on random keys. Row order is pandas' too."""

from generated import for_each_seed

from checks import assert_same


def sort_call(case, keys):
    directions = case.pick([True, False, [case.chance(0.5) for _ in keys]])
    nulls = case.options(na_position=["first", "last"])
    return f"sort_values({keys}, ascending={directions}, {nulls}, kind='stable')"


@for_each_seed
def test_sort_values(case):
    keys = case.keyed_table()
    case.let("s", f"df.{sort_call(case, keys)}")
    case.check("s")
    count = case.pick([0, 1, 10, 500, 50_000])
    uses = [
        f"s.head({count})",
        f"s.tail({count})",
        f"s.id.head({count})",
        "s[s.x > 0]",
        f"s[s.word == 'p'].head({count})",
        "s.reset_index(drop=True).query('n > 5').id",
        f"s.{sort_call(case, ['n'])}.id",
        "s.groupby('n').id.first()",
        "s.n.cumsum()",
        "s.drop_duplicates('n', keep='last')",
        "s.x.sum()",
    ]
    for text in case.rng.sample(uses, 2 if case.large else 5):
        case.check(text)


@for_each_seed
def test_set_index(case):
    key = case.keyed_table()[0]
    in_order = f"indexed(df.sort_values('{key}', kind='stable'), ['{key}'])"
    want = case.let("s", f"df.set_index('{key}', {case.options(npartitions=[None, 1, 5])})", in_order)
    for text in ["s", case.pick(["s.head(20)", "s.tail(20)", "s[s.n > 3].id", "s.reset_index()"])]:
        case.check(text)
    lazy = case.lazy["s"]
    if lazy.known_divisions:
        at = case.rng.randrange(lazy.npartitions)
        low, high = lazy.divisions[at : at + 2]
        print(f"check s.partitions[{at}] from {low!r} to {high!r}")
        is_below = want.index <= high if at == lazy.npartitions - 1 else want.index < high
        assert_same(lazy.partitions[at].compute(), want[(want.index >= low) & is_below])


@for_each_seed
def test_extremes_and_quantiles(case):
    rows = case.rows()
    kinds = ["dense", "sparse", "negative", "above 2**53", "int32", "float", "Int64"]
    case.table("df", case.labelled(case.frame(rows, case.domains(rows, 1, kinds))))
    for _ in range(1 if case.large else 2):
        method, count = case.pick(["nlargest", "nsmallest"]), case.pick([1, 5, 100])
        keep, column = case.options(keep=["first", "first", "last", "all"]), case.pick(["k0", "n", "x"])
        case.check(f"df.{column}.{method}({count}, {keep})")
        case.check(f"df.{method}({count}, {case.pick([[column], ['n', 'price'], ['day', 'n']])}, {keep})")
    column = case.pick(["k0", "x", "price"])
    if case.eager["df"].k0.dtype == "float64":
        # NumPy's interpolation makes NaN of an infinite value.
        case.let("df", "df.assign(k0=df.k0.clip(-1e9, 1e9))")
    case.check(f"df.{column}.quantile({case.pick([0.3, [0, 0.01, 0.5, 0.999, 1]])})", tolerance=1e-12)
    case.check(case.pick([f"df.{column}.median()", "df[['n', 'x', 'price']].median()"]), tolerance=1e-12)


@for_each_seed
def test_distinct_rows_and_values(case):
    keys = case.keyed_table()
    for keep in case.rng.sample(["first", "last", False], 1 if case.large else 3):
        rows = case.pick([f"df.drop_duplicates({keys}, ", f"df[{[*keys, 'word']}].drop_duplicates("])
        case.check(f"{case.pick([rows, rows, 'df.k0.drop_duplicates('])}keep={keep!r})")
    case.check("df.k0.unique()", "df.k0.drop_duplicates().reset_index(drop=True)")
    case.check(f"df.k0.nunique({case.options(dropna=[True, False])})")
    case.check(f"df.k0.value_counts({case.options(dropna=[True, False], sort=[True, True, False])})")
