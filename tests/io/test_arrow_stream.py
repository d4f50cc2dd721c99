import pandas as pd
import pyarrow as pa
import pytest
from io_cases import COLUMNS, with_column, with_index

import shoal.dataframe as dd
from checks import assert_same, check_query, partitioned

TABLE = pa.Table.from_batches(
    pa.table({"n": range(6), "gappy": [1, 2, 3, 4, None, 6], "word": ["a", None, "c"] * 2}).to_batches(2)
)


class Stream:
    """Offers the protocol and nothing else."""

    def __init__(self, source):
        self.source = source

    def __arrow_c_stream__(self, requested_schema=None):
        return self.source.__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize("kind", COLUMNS)
def test_export_gives_the_values_that_pandas_exports(kind):
    eager = with_column(kind)
    assert pa.table(partitioned(eager, [3, 0, 3])).to_pydict() == pa.table(eager).to_pydict()


def test_export_keeps_a_named_index():
    eager = with_index("text")
    assert_same(pa.table(partitioned(eager, [2, 4])).to_pandas(), eager)


def test_a_plan_can_be_exported_again_and_again(any_scheduler):
    lazy = dd.from_pandas(pd.DataFrame({"n": range(9)}), npartitions=3) * 2
    for _ in range(2):
        assert pa.RecordBatchReader.from_stream(lazy).read_all().to_pydict() == {"n": list(range(0, 18, 2))}


def test_a_failing_task_fails_the_export():
    def fail(part):
        raise ValueError("no such tariff")

    eager = with_column("int64")
    with pytest.raises((ValueError, OSError, pa.ArrowException), match="no such tariff"):
        pa.table(partitioned(eager, [3, 3]).map_partitions(fail, meta=eager[:0]))


@pytest.mark.parametrize(
    "offer", [lambda table: table, pa.Table.to_reader, Stream], ids=["table", "reader", "bare"]
)
def test_import_can_be_computed_again_and_again(any_scheduler, offer):
    lazy = dd.from_arrow(offer(TABLE))
    for query in ("df", "df[df.n > 2].word", "df.gappy.sum()"):
        check_query(query, lazy, TABLE.to_pandas())


@pytest.mark.parametrize("kind", COLUMNS)
def test_import_restores_pandas_dtypes(kind):
    table = pa.table(with_column(kind))
    assert_same(dd.from_arrow(Stream(table)).compute(), table.to_pandas())


def test_import_of_a_stream_without_batches():
    reader = pa.RecordBatchReader.from_batches(TABLE.schema, [])
    assert_same(dd.from_arrow(reader).compute(), TABLE.schema.empty_table().to_pandas())


def test_import_refuses_what_has_no_stream():
    with pytest.raises(TypeError, match="__arrow_c_stream__"):
        dd.from_arrow([1, 2, 3])
