from fractions import Fraction

import pandas as pd
import pytest

import shoal
import shoal.dataframe as dd
from checks import assert_same, check_query
from shoal import delayed


def add_total(part):
    return part.assign(total=part.units * part.price)


def test_to_delayed_gives_each_partition_with_its_row_labels(any_scheduler, lazy_sales, sales):
    parts = lazy_sales[lazy_sales.paid].to_delayed()
    assert len(parts) == lazy_sales.npartitions
    assert_same(pd.concat(shoal.compute(*parts)), sales[sales.paid])


def test_frame_to_delayed_to_frame_in_one_graph(any_scheduler, lazy_sales, sales):
    parts = [delayed(add_total)(part) for part in lazy_sales.to_delayed()]
    lazy = dd.from_delayed(parts, meta=add_total(sales[:0]))
    for query in ("df", "df[df.total > 0].groupby('shop').total.sum()", "len(df)"):
        check_query(query, lazy, add_total(sales), rtol=1e-12)


def test_lazy_frames_series_and_scalars_as_arguments(any_scheduler, lazy_sales, sales):
    def summarise(frame, columns, scale):
        return frame.units.sum() * scale + columns["n"].iloc[-1]

    got = delayed(summarise)(lazy_sales, {"n": lazy_sales.n}, scale=lazy_sales.units.max())
    assert_same(got.compute(), summarise(sales, {"n": sales.n}, sales.units.max()))


def test_a_column_of_python_objects_passes_through(any_scheduler):
    eager = pd.DataFrame({"n": range(6), "share": [Fraction(1, n + 1) for n in range(6)]})
    source = dd.from_pandas(eager, npartitions=3)
    lazy = dd.from_delayed([part.copy() for part in source.to_delayed()], meta=eager[:0])
    for query in ("df[df.n > 0]", "df.share * 2", "df.share.sum()", "df[df.share < 0.3].n"):
        check_query(query, lazy, eager)


@pytest.mark.parametrize(
    "meta", [{"a": "int64", "b": "str"}, [("a", "int64"), ("b", "str")], None], ids=["dict", "pairs", "none"]
)
def test_forms_of_meta(meta):
    parts = [pd.DataFrame({"a": [n, n + 1], "b": ["x", "y"]}) for n in range(3)]
    lazy = dd.from_delayed(list(map(delayed, parts)), meta=meta)
    assert lazy.npartitions == len(parts)
    assert_same(lazy.dtypes, parts[0].dtypes)
    assert_same(lazy.compute(), pd.concat(parts))


def test_a_single_delayed_series():
    eager = pd.Series([1.5, 2.5], name="weight")
    check_query("df * 2", dd.from_delayed(delayed(eager), meta=("weight", "float64")), eager)


@pytest.mark.parametrize("part", [pd.DataFrame({"other": [1]}), [1, 2]], ids=["other columns", "no frame"])
def test_a_partition_that_contradicts_meta_is_refused(part):
    with pytest.raises((TypeError, ValueError)):
        dd.from_delayed([delayed(lambda: part)()], meta={"a": "int64"}).compute()


def test_a_loaders_exception_keeps_its_type(any_scheduler):
    with pytest.raises(ZeroDivisionError):
        dd.from_delayed([delayed(divmod)(1, 0)], meta={"a": "int64"}).a.sum().compute()


@pytest.fixture
def loads():
    return []


@pytest.fixture
def counted(loads):
    def load(n):
        loads.append(n)
        return pd.DataFrame({"a": [n, n + 10], "b": 1.5})

    return dd.from_delayed([delayed(load)(n) for n in range(4)], meta={"a": "int64", "b": "float64"})


def test_all_results_of_a_compute_share_one_load(shared_memory_scheduler, counted, loads):
    results = counted.a.sum(), counted[counted.a > 1].b, counted.a - counted.a.mean(), delayed(len)(counted)
    assert loads == []
    shoal.compute(*results)
    assert sorted(loads) == [0, 1, 2, 3]


def test_one_partition_loads_only_itself(counted, loads):
    assert (counted.a + 1).to_delayed()[2].compute().tolist() == [3, 13]
    assert loads == [2]


def test_persist_loads_once(shared_memory_scheduler, counted, loads):
    kept = counted.persist()
    assert sorted(loads) == [0, 1, 2, 3]
    assert (kept.npartitions, len(kept), kept.a.max().compute()) == (4, 8, 13)
    assert len(loads) == 4


def test_persisted_results_outlive_the_file(any_scheduler, write):
    path = write("a,b\n" + "".join(f"{n},{n % 3}\n" for n in range(50)))
    lazy, eager = dd.read_csv(path, blocksize=64), pd.read_csv(path)
    frame, series, scalar = shoal.persist(lazy[lazy.b > 0], lazy.a * 2, lazy.a.sum())
    path.unlink()
    assert_same(frame.compute(), eager[eager.b > 0])
    assert_same((series - scalar).compute(), eager.a * 2 - eager.a.sum())


def test_user_code_may_write_to_its_partition(shared_memory_scheduler, sales):
    def overwrite(part):
        part.iloc[:, 0] = -1
        return part.n.sum()

    lazy = dd.from_pandas(sales, npartitions=3).persist()
    sums, untouched = shoal.compute([delayed(overwrite)(part) for part in lazy.to_delayed()], lazy)
    assert sum(sums) == -len(sales)
    assert_same(untouched, sales)
    assert_same(lazy.compute(), sales)


def test_a_delayed_value_stands_for_a_scalar(any_scheduler):
    eager = pd.DataFrame({"a": [1, 5, 9]})
    lazy = dd.from_pandas(eager, npartitions=2)
    middle = shoal.delayed(int)(lazy.a.mean())
    assert_same((lazy[lazy.a >= middle].a + middle).compute(), eager[eager.a >= 5].a + 5)
