"""Arrays to and from dataframes."""

import numpy as np
import pandas as pd
import pytest
from array_checks import assert_same

import shoal.array as da
import shoal.dataframe as dd

VALUES = np.arange(21.0).reshape(7, 3)
FRAME = pd.DataFrame(
    {
        "whole": range(7),
        "real": VALUES[:, 0] / 2,
        "text": list("abcdefg"),
        "nullable": pd.array([1, 2, 3, 4, 5, 6, None]),
        "kind": pd.Categorical(list("xyxyxyx")),
    },
    pd.RangeIndex(10, 17, name="row"),
)


@pytest.mark.parametrize(
    "columns", ["whole", "text", "nullable", "kind", ["whole", "real"], ["real", "text"]]
)
def test_values_are_those_of_to_numpy(columns):
    rows = dd.from_pandas(FRAME, npartitions=3)
    x = rows[rows.whole % 3 != 1][columns].values
    assert x.chunks[0] == (2, 1, 2)
    assert_same(x, FRAME[FRAME.whole % 3 != 1][columns].to_numpy())


def test_lengths_and_meta():
    rows = dd.from_pandas(FRAME, npartitions=3)
    assert_same(rows.index.to_dask_array(lengths=True), FRAME.index.to_numpy())
    assert_same(rows.whole.to_dask_array([3, 2, 2], meta=np.empty(0, "f4")), np.arange(7, dtype="f4"))
    assert_same(da.asarray(rows.real) + rows.whole.values, (FRAME.real + FRAME.whole).to_numpy())
    with pytest.raises(ValueError, match="3 partitions"):
        rows.to_dask_array([7])
    with pytest.raises(ValueError, match="block"):
        rows.whole.to_dask_array([2, 2, 3]).compute()


@pytest.mark.parametrize("index", [False, True])
def test_records(index):
    wanted = FRAME[["whole", "real", "text"]]
    records = dd.from_pandas(wanted, npartitions=3).to_records(index)
    np.testing.assert_array_equal(records.compute(), wanted.to_records(index), strict=True)
    pd.testing.assert_frame_equal(
        records.to_dask_dataframe().compute(), wanted.reset_index(drop=not index), check_index_type=False
    )


def test_frames_from_arrays():
    x = da.from_array(VALUES, (3, 2))
    frame = dd.from_dask_array(x, columns=list("abc"))
    assert frame.divisions == (0, 3, 6, 6)
    pd.testing.assert_frame_equal(frame.compute(), pd.DataFrame(VALUES, columns=list("abc")))
    column = x[:, 0].rechunk(((0, 7, 0),)).to_dask_dataframe("a")
    pd.testing.assert_series_equal(column.compute(), pd.Series(VALUES[:, 0], name="a"))
    for array, columns in [(x, ["a"]), (x[None], None), (x.sum(), None)]:
        with pytest.raises(ValueError, match=r"dimensions|Shape|columns"):
            dd.from_dask_array(array, columns)


def test_a_result_goes_back_beside_its_rows():
    rows = dd.from_pandas(FRAME, npartitions=3)
    rows["double"] = (rows.real.values * 2).to_dask_dataframe(index=rows.index)
    pd.testing.assert_frame_equal(rows.compute(), FRAME.assign(double=FRAME.real * 2))
    with pytest.raises(ValueError, match="partitions"):
        dd.from_dask_array(da.from_array(VALUES), index=rows.index)
    with pytest.raises(ValueError, match="rechunk"):
        dd.from_dask_array(da.from_array(VALUES, 3), index=rows.index).compute()
