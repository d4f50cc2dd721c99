import numpy as np
import pandas as pd
import pytest

import shoal.dataframe as dd
from checks import assert_same, partitioned


def _rows(seed, count, **columns):
    rng = np.random.default_rng(seed)
    key = np.sort(rng.integers(0, 25, count))
    group = pd.Series(rng.choice(["a", "b", "c", "rare"], count, p=[0.5, 0.25, 0.2, 0.05]))
    return pd.DataFrame(
        {
            "at": key,
            "time": pd.Timestamp("2024-03-01", tz="Europe/Oslo") + pd.to_timedelta(key, "min"),
            "group": group.mask(rng.random(count) < 0.1),
            "side": rng.integers(0, 2, count),
            **columns,
        },
        index=rng.permutation(count),
    )


TRADES = _rows(1, 40, size=np.arange(40))
QUOTES = _rows(2, 30, price=np.arange(30), firm=np.arange(30) % 3 == 0)
# Equal keys lie on both sides of most of these cuts.
CUTS = [([40], [30]), ([0, 7, 1, 0, 20, 12, 0], [4, 0, 4, 4, 18]), ([40], [3] * 10), ([4] * 10, [0, 30])]


def check(left=TRADES, right=QUOTES, **options):
    want = pd.merge_asof(left, right, **options)
    for own, other in CUTS:
        merged = dd.merge_asof(partitioned(left, own), partitioned(right, other), **options)
        assert_same(merged.compute(scheduler="serializing" if len(own) == 7 else "threads"), want)


@pytest.mark.parametrize("direction", ["backward", "forward", "nearest"])
@pytest.mark.parametrize("allow_exact_matches", [True, False])
@pytest.mark.parametrize("by", [None, "group", ["group", "side"]])
def test_matches_reach_across_partitions(direction, allow_exact_matches, by):
    check(on="at", by=by, direction=direction, allow_exact_matches=allow_exact_matches)


def test_tolerance_and_suffixes():
    check(on="time", tolerance=pd.Timedelta("1min"), by="side", suffixes=("", "_quote"))
    check(TRADES.astype({"at": float}), QUOTES.assign(at=QUOTES["at"] + 0.5), on="at", tolerance=0.75)


def test_keys_with_other_names():
    right = QUOTES.rename(columns={"at": "since", "group": "kind"})
    check(right=right, left_on="at", right_on="since", left_by="group", right_by="kind")


def test_the_one_shared_column_is_the_key():
    check(TRADES[["at", "size"]], QUOTES[["at", "price"]])


@pytest.mark.parametrize("dtype", ["category", object, pd.CategoricalDtype(["rare", "c", "b", "a"])])
def test_groups_of_other_dtypes(dtype):
    left, right = (rows.fillna({"group": "rare"}) for rows in (TRADES, QUOTES))
    want = pd.merge_asof(left.astype({"group": dtype}), right.astype({"group": dtype}), on="at", by="group")
    lazy = [
        partitioned(rows, cut).astype({"group": dtype})
        for rows, cut in zip((left, right), CUTS[1], strict=True)
    ]
    assert_same(dd.merge_asof(*lazy, on="at", by="group").compute(), want)


@pytest.mark.parametrize("key", ["at", "time"])
def test_keys_in_the_index(key):
    left, right = TRADES.set_index(key), QUOTES.set_index(key)
    check(left, right, left_index=True, right_index=True, by="group")
    for direction in ("backward", "nearest"):
        check(left, QUOTES, left_index=True, right_on=key, direction=direction)
    check(TRADES.rename(index=str), right, left_on=key, right_index=True, direction="forward")
    check(left, right, on=key)


def test_known_divisions_stay():
    left, right = TRADES.set_index("time"), QUOTES.set_index("time")
    lazy, options = dd.from_pandas(left, 4), {"left_index": True, "right_index": True}
    merged = dd.merge_asof(lazy, dd.from_pandas(right, 7), **options)
    assert merged.divisions == lazy.divisions
    dd.assert_eq(merged, pd.merge_asof(left, right, **options), sort_results=False)


@pytest.mark.parametrize(("own", "other"), [(0, 30), (40, 0), (0, 0)])
def test_sides_without_rows(own, other):
    left, right = TRADES[:own], QUOTES[:other]
    got = dd.merge_asof(partitioned(left, [0, own]), right, on="at", by="side").compute()
    assert_same(got, pd.merge_asof(left, right, on="at", by="side"))


@pytest.mark.parametrize(
    ("right", "options", "error", "message"),
    [
        (QUOTES[::-1], {"on": "at"}, ValueError, "right keys must be sorted"),
        (pd.concat([QUOTES[15:], QUOTES[:15]]), {"on": "at"}, ValueError, "right keys must be sorted"),
        (QUOTES.assign(time=QUOTES.time.shift()), {"on": "time"}, ValueError, "missing values"),
        (QUOTES, {"on": "absent"}, KeyError, "absent"),
        (QUOTES, {"left_on": "at", "right_on": "time"}, ValueError, "same type"),
        (QUOTES, {"on": ["at", "side"]}, ValueError, "only asof on a key"),
        (QUOTES, {"on": "at", "direction": "up"}, ValueError, "direction"),
        (QUOTES, {"on": "time", "tolerance": 3}, ValueError, "tolerance"),
    ],
)
def test_bad_input_is_named(right, options, error, message):
    with pytest.raises(error, match=message):
        dd.merge_asof(TRADES, partitioned(right, [15, 15]), **options).compute()
