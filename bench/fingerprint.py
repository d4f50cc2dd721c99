"""Results of millions of rows, reduced a batch at a time to a few numbers that a digest can keep whole.

Unlike a digest of the rows, a fingerprint ties each float to the integers of its row too, and it can
check the rows' order. Polars does the hashing, since pandas takes minutes over this much text.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

BATCH_ROWS = 1_000_000


def of_frame(frame: Any, sorted_by: str | None = None) -> object:
    """A named index counts as the first columns. Row numbers are ignored."""
    import pyarrow as pa

    frame = frame.reset_index(drop=frame.index.names == [None])
    return _fingerprint(pa.Table.from_pandas(frame).to_batches(BATCH_ROWS), sorted_by)


def of_files(folder: Path, sorted_by: str | None = None) -> object:
    """The Parquet files of a folder, in the order of the numbers in their names."""
    import pyarrow.parquet as pq

    paths = sorted(folder.glob("*.parquet"), key=lambda path: [*map(int, re.findall(r"\d+", path.name))])
    return _fingerprint(
        (batch for path in paths for batch in pq.ParquetFile(path).iter_batches(BATCH_ROWS)), sorted_by
    )


def _fingerprint(batches: Iterable[Any], sorted_by: str | None) -> object:
    import polars as pl

    totals, last = [], None
    for batch in filter(len, batches):
        rows = pl.DataFrame(batch)
        if sorted_by:
            keys = rows[sorted_by]
            if not keys.is_sorted() or (last is not None and keys[0] < last):
                raise ValueError(f"the rows are not in the order of {sorted_by!r}")
            last = keys[-1]
        totals.append(_totals(rows))
    return pl.concat(totals).sum().to_pandas()


def _totals(rows: Any) -> Any:
    import polars as pl
    import polars.selectors as cs

    # Integer widths and time units are the engine's choice, as is NaN or null for a gap.
    exact = rows.select(~cs.float()).with_columns(
        cs.integer().cast(pl.Int64), cs.datetime().dt.cast_time_unit("us")
    )
    weights = exact.hash_rows() / 2.0**64
    floats = rows.select(cs.float().fill_nan(None))
    sums = [total for column in floats for total in (column.count(), (column * weights).sum())]
    return pl.DataFrame([[float(total) for total in (len(rows), weights.sum(), *sums)]], orient="row")
