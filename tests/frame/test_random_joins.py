"""Random merges, and graphs of them for the optimiser, must give pandas' rows in a repeatable order."""

import pandas as pd
from generated import for_each_seed, indexed, ordered_by, unlabelled

import shoal
from checks import assert_same

HOWS = ["inner", "left", "right", "outer"]


def matches(left, right, left_on, right_on):
    """How many rows an inner merge would have."""
    sides = (left[left_on].set_axis(right_on, axis=1), right[right_on])
    counts = [
        side.groupby(right_on, dropna=False, sort=False, as_index=False).size().astype(side.dtypes)
        for side in sides
    ]
    pairs = counts[0].merge(counts[1], on=right_on)
    return (pairs.size_x * pairs.size_y).sum()


def is_too_big(left, right, left_on, right_on):
    """Whether frequent keys on both sides would multiply into more rows than a test has time for."""
    return matches(left, right, left_on, right_on) > max(20_000, 1.5 * len(left), 1.5 * len(right))


def two_frames(case):
    """Frames with keys in common, the larger on either side, and the names of the keys."""
    rows = case.rows()
    domains = case.domains(rows)
    keys, other_rows = list(domains), case.pick([rows, rows // 2, rows // 20, case.rows(), 5])
    one, other = case.frame(rows, domains), case.frame(other_rows, domains)
    if is_too_big(one, other, keys, keys):
        other = other.drop_duplicates(keys, ignore_index=True)
    return *case.rng.sample([one, other], 2), keys


def two_tables(case):
    left, right, keys = two_frames(case)
    case.table("a", left)
    case.table("b", right)
    return keys


@for_each_seed
def test_merge_on_columns(case):
    keys, by_ids = two_tables(case), ordered_by(["id_x", "id_y"])
    case.let("c", f"b.rename(columns={ {key: key.upper() for key in keys} })")
    for how in case.rng.sample([*HOWS, "left_anti", "right_anti"], 1 if case.large else 3):
        on = case.pick([f"b, on={keys}", f"c, left_on={keys}, right_on={[key.upper() for key in keys]}"])
        merge = f"a.merge({on}, how={how!r}, {case.options(indicator=[False, False, True])}"
        case.check(f"{merge}, {case.options(broadcast=[None, None, True, False])})", f"{merge})", by_ids)


@for_each_seed
def test_semi_and_cross_merge(case):
    keys = two_tables(case)
    matched = f"a.merge(b[{keys}].drop_duplicates(), on={keys})"
    case.check(f"a.merge(b, on={keys}, how='leftsemi')", matched, ordered_by("id"))
    case.check(f"len(a.merge(b, on={keys}, how='leftsemi'))", f"len({matched})")
    few = case.pick([0, 1, 2] if case.large else [0, 1, 9])
    sides = case.rng.sample([f"a[['id', '{keys[0]}']]", f"b[b.id < {few}][['id', 'word']]"], 2)
    case.check(f"lib.merge({', '.join(sides)}, how='cross')", view=ordered_by(["id_x", "id_y"]))


@for_each_seed
def test_merge_on_the_index(case):
    left, right, keys = two_frames(case)
    on = case.pick([f"left_on={keys}, right_index=True", "left_index=True, right_index=True"])
    # The decimal files lose nullable dtypes, and pandas misses matches between levels of unlike dtypes.
    sources = ("from_pandas", "from_delayed", "parquet")
    case.table("a", indexed(left, keys) if "left_index" in on else left, sources)
    case.table("b", indexed(right, keys), sources)
    for how in case.rng.sample(HOWS, 1 if case.large else 2):
        # With several key columns, pandas gives a row from the right alone the last label of the left.
        labels = "left_index" in on or len(keys) == 1 or how in ("inner", "left")
        view = ordered_by(["id_x", "id_y"], labels)
        case.check(f"a.merge(b, {on}, how={how!r})", view=view)


class Graph:
    """Writes merges and filters over three tables. Each use of a table gives its columns a new suffix."""

    def __init__(self, case):
        self.case, self.uses, rows = case, 0, max(case.rows(), 100)
        self.domains = case.domains(rows // 4, 3)
        for at, share in enumerate([1, case.pick([1, 4]), 30]):
            case.table(f"t{at}", case.frame(rows // share + 1, self.domains))

    def columns(self, name, *stems):
        return [column for column in self.case.eager[name] if column.split("_")[0] in stems]

    def column(self, name, *stems):
        return f"{name}.{self.case.pick(self.columns(name, *stems))}"

    def fresh(self):
        self.uses += 1
        return f"m{self.uses}", f"_{self.uses}"

    def leaf(self, table=None):
        (name, suffix), table = self.fresh(), table or self.case.pick(["t0", "t1", "t1", "t2"])
        self.case.let(name, f"{table}.rename(columns=lambda column: column + '{suffix}')")
        return self.filtered(name, 0.3)

    def comparison(self, name):
        pick = self.case.pick
        number, other = (self.column(name, "n", "x") for _ in range(2))
        word, day = self.column(name, "word"), self.column(name, "day")
        return pick(
            [
                f"({number} {pick(['<', '>=', '!='])} {pick([0, 2, 5])})",
                f"({number} {pick(['<=', '>=', '!='])} {other} + {pick([-1, 1])})",
                f"({word} {pick(['!=', '>=', '=='])} 'p')",
                f"{word}.isin(['p', 'q', ''])",
                f"({day} {pick(['<', '>='])} '2021-04-25')",
                f"{number}.{pick(['isna', 'notna', 'notna'])}()",
            ]
        )

    def condition(self, name):
        pick, key = self.case.pick, self.case.pick(list(self.domains))
        first, second, third, fourth = (self.comparison(name) for _ in range(4))
        members = f"t2[t2.n > {pick([0, 5])}].{key}"
        return pick(
            [
                first,
                f"~{first}",
                f"{first} & {second}",
                f"({first} & {second}) | ({pick([first, third])} & {fourth})",
                f"{self.column(name, 'n', 'x')} > {self.column(pick([name, 't1']), 'n', 'x')}.mean()",
                f"{pick(['', '~'])}{self.column(name, key)}.isin({members})",
            ]
        )

    def filtered(self, name, probability):
        if self.case.chance(probability):
            text = f"{name}[{self.condition(name)}]"
            # Most graphs should keep some rows to the end.
            if len(self.case.in_pandas(text)) or self.case.chance(0.2):
                self.case.let(name, text)
        return name

    def summary(self, source, keys):
        """A group-by's result, which has each key once, and its names for the keys."""
        name, suffix = self.fresh()
        value = self.case.pick(self.columns(source, "x"))
        named = f"x{suffix}=('{value}', '{self.case.pick(['sum', 'max'])}'), n{suffix}=('{value}', 'count')"
        labels = {key: f"by{at}{suffix}" for at, key in enumerate(keys)}
        self.case.let(name, f"{source}.groupby({keys}).agg({named}).reset_index().rename(columns={labels})")
        return name, list(labels.values())

    def keys(self, name, stems):
        """A column for each stem, leaving out those that a left join has made lossy floats or objects."""
        eager, table = self.case.eager[name], self.case.eager["t0"]

        def is_usable(column, stem):
            is_small = self.domains[stem][0] in ("dense", "negative", "int32")
            return is_small or eager[column].dtype.kind == table[stem].dtype.kind

        return [self.case.pick([c for c in self.columns(name, stem) if is_usable(c, stem)]) for stem in stems]

    def expression_key(self, name):
        label = f"e{self.fresh()[1]}"
        value = f"{self.column(name, 'id')} {self.case.pick(['// 2', '% 97', '+ 1'])}"
        self.case.let(name, f"{name}.assign({label}={value})")
        return [label]

    def merged(self, left, right):
        case, stems = self.case, self.case.some(self.domains, 2)
        if case.chance(0.2):
            left_on, right_on = self.expression_key(left), self.expression_key(right)
        else:
            left_on, right_on = self.keys(left, stems), self.keys(right, stems)
        if case.chance(0.15):
            right, right_on = self.summary(left, left_on)
        elif is_too_big(case.eager[left], case.eager[right], left_on, right_on):
            right, right_on = self.summary(right, right_on)
        on = f"{right}, left_on={left_on}, right_on={right_on}"
        if case.chance(0.3):
            on = f"{right}.rename(columns={dict(zip(right_on, left_on, strict=True))}), on={left_on}"
        is_sparse = matches(case.eager[left], case.eager[right], left_on, right_on) < 10
        name, hows = self.fresh()[0], ["inner", "inner", "left"] + ["left"] * 9 * int(is_sparse)
        case.let(name, f"{left}.merge({on}, {case.options(how=hows)})")
        return self.filtered(name, 0.4)

    def build(self, merges):
        """A chain, in which the right side is sometimes a merge itself."""
        name = self.leaf("t0" if self.case.large else None)
        while merges:
            is_bushy = merges > 1 and self.case.chance(0.25)
            name = self.merged(name, self.merged(self.leaf(), self.leaf()) if is_bushy else self.leaf())
            merges -= 1 + is_bushy
        return name


@for_each_seed
def test_graph_of_merges(case):
    graph = Graph(case)
    m = graph.build(case.rng.randint(2, 3 if case.large else 5))
    ids, count = graph.columns(m, "id"), case.pick([1, 10, 100])
    value, other = (case.pick(graph.columns(m, "n", "x")) for _ in range(2))
    shown = case.some(graph.columns(m, "n", "x", "price", "word", "day"), 3)
    groups = graph.keys(m, case.some(graph.domains, 1)) if case.chance(0.5) else shown[:2]
    statistics = f"a=('{value}', 'sum'), b=('{other}', 'count'), c=('{case.pick(ids)}', 'nunique')"
    ordered = f"{m}.sort_values({[value, *ids]}, {case.options(ascending=[True, False])})"
    endings = [
        (m, ordered_by(ids)),
        (f"{m}[{shown}]", ordered_by(shown)),
        (f"{m}.groupby({groups}, {case.options(dropna=[True, False])}).agg({statistics})", lambda rows: rows),
        (f"{ordered}[{shown}].head({count})", unlabelled),
        (f"{m}.nlargest({count}, '{value}').{value}", unlabelled),
        (f"len({m})", int),
    ]
    for text, view in case.rng.sample(endings, 2 if case.large else 4):
        case.check(text, view=view)


@for_each_seed
def test_a_filter_does_not_meet_rows_that_a_merge_drops(case):
    left, right, keys = two_frames(case)
    kept = left.merge(right.loc[right.n > 0, keys], on=keys).id
    case.table("a", left.assign(digits=left.n.astype("str").where(left.id.isin(kept), "not a number")))
    case.table("b", right)
    case.table("c", case.frame(13, {}).assign(n_x=range(-4, 9))[["n_x", "price"]], ["from_pandas"])
    if case.chance(0.5):
        case.let("m", f"a.merge(b[b.n > 0], on={keys})")
    else:
        case.let("m", f"a.merge(b, on={keys})")
        case.let("m", "m[m.n_y > 0]")
    if case.chance(0.5):
        case.let("m", f"m.merge(c, on='n_x', {case.options(how=['inner', 'left'])})")
    case.let("m", f"m[(m.digits.astype(int) > 3){case.pick(['', ' & (m.x_y < 5)', ' | (m.x_y < 0)'])}]")
    case.check("m[['id_x', 'id_y', 'digits']]", view=ordered_by(["id_x", "id_y"]))
    case.check("len(m)")


def check_one_order(case, name, first, second, key):
    """Whatever order the rows of `name` come in, every other use of them sees that same order."""
    case.optimize = True  # As `head` and `len` do.
    # A part of the rows that has no gaps may have integers where the whole has floats.
    lazy = case.lazy[name] = case.lazy[name].astype({first: "float64", second: "float64"})
    case.eager[name] = whole = lazy.compute()
    uses = [
        name,
        f"{name}.{first}",
        f"{name}[['{second}', '{key}']]",
        f"{name}[['{first}', '{second}', '{key}']].head({case.pick([1, 50])})",
        f"{name}.{second}.tail(20)",
        f"{name}[{name}.{first} > 2].{second}",
        f"{name}.groupby('{key}')[['{second}']].{case.pick(['first', 'last'])}()",
        f"{name}.{first}.cumsum()",
        f"{name}.{second}.shift(1)",
        f"{name}.drop_duplicates('{key}').{second}",
        f"{name}.sort_values('{key}', kind='stable').{second}",
    ]
    for text in case.rng.sample(uses, 3 if case.large else 6):
        case.check(text)
    at = case.rng.randrange(lazy.npartitions)
    print(f"check {name}.partitions[{at}] between those before and after it")
    parts = [lazy.partitions[at][[second]].compute()]
    parts = [lazy.partitions[:at][[second]].compute(), *parts] if at else parts
    parts += [lazy.partitions[at + 1 :][[second]].compute()] if at + 1 < lazy.npartitions else []
    assert_same(pd.concat(parts), whole[[second]])
    other_budget = {"memory-limit": "1GB"} if "memory-limit" in case.settings else case.tiny_budget
    print(f"with {other_budget}:")
    with shoal.config.set(other_budget):
        case.check(f"{name}.{second}")


@for_each_seed
def test_a_merge_has_one_order(case):
    keys = two_tables(case)
    case.let("m", f"a.merge(b, on={keys}, {case.options(how=['inner', *HOWS])})")
    case.check("len(m)")
    check_one_order(case, "m", *case.pick([("n_x", "id_y", "word_x"), ("n_y", "id_x", "word_y")]))


@for_each_seed
def test_a_graph_of_merges_has_one_order(case):
    graph = Graph(case)
    name = graph.build(case.rng.randint(2, 3))
    check_one_order(case, name, *(case.pick(graph.columns(name, stem)) for stem in ("n", "id", "word")))


@for_each_seed
def test_a_shuffle_has_one_order_and_keeps_keys_together(case):
    keys = case.keyed_table()
    case.let("m", f"df.shuffle({keys}, {case.options(npartitions=[None, 1, 3, 11])})", "df")
    case.check("m", view=ordered_by("id", labels=True))
    distinct = f"len(df.drop_duplicates({keys}))"
    case.check(f"len(m.map_partitions(lambda part: part.drop_duplicates({keys})))", distinct)
    check_one_order(case, "m", "n", "id", "word")
