"""The CSV queries as each engine's users would write them, from the file's path to a pandas result."""

from dataclasses import dataclass
from typing import Any, Literal

Query = Literal["head", "arithmetic", "filter", "describe", "value_counts", "groupby"]

HEAD_ROWS = 5
QUARTILES = [0.25, 0.5, 0.75]
STATISTICS = ["count", "mean", "std", "min", "25%", "50%", "75%", "max"]


@dataclass(frozen=True)
class Table:
    """The part that each of a file's columns plays in the queries."""

    operands: tuple[str, str, str]
    # A column, and the value to keep.
    filtered: tuple[str, str]
    numeric: tuple[str, ...]
    counted: str
    group_key: str
    averaged: str
    dates: tuple[str, ...] = ()
    timestamps: tuple[str, ...] = ()
    quoted_newlines: bool = False


def on_dask_api(table: Table, query: Query, dd: Any, path: str, **options: object) -> object:
    """Shoal or Dask, whichever `dd` is."""
    if temporal := [*table.timestamps, *table.dates]:
        options["parse_dates"] = temporal
    frame = dd.read_csv(path, **options)
    match query:
        case "head":
            return frame.head(HEAD_ROWS)
        case "arithmetic":
            a, b, c = table.operands
            result = frame[a] + frame[b] * frame[c]
        case "filter":
            column, value = table.filtered
            result = frame[frame[column] == value]
        case "describe":
            # Left to itself, describe would take in the dates, which the peers are not asked for.
            result = (frame[list(table.numeric)] if temporal else frame).describe()
        case "value_counts":
            result = frame[table.counted].value_counts()
        case "groupby":
            result = frame.groupby(table.group_key)[table.averaged].mean()
    return result.compute()


def on_polars(table: Table, query: Query, pl: Any, path: str) -> object:
    types = dict.fromkeys(table.dates, pl.Date) | dict.fromkeys(table.timestamps, pl.Datetime)
    frame = pl.scan_csv(path, schema_overrides=types or None)
    match query:
        case "head":
            result = frame.head(HEAD_ROWS)
        case "arithmetic":
            a, b, c = map(pl.col, table.operands)
            result = frame.select(a + b * c)
        case "filter":
            column, value = table.filtered
            result = frame.filter(pl.col(column) == value)
        case "describe":
            summary = frame.select(table.numeric).describe(interpolation="linear").to_pandas()
            return summary.set_index("statistic").drop("null_count")
        case "value_counts":
            counts = frame.group_by(table.counted).len()
            result = counts.drop_nulls(table.counted).sort("len", descending=True)
        case "groupby":
            result = frame.group_by(table.group_key).agg(pl.mean(table.averaged)).sort(table.group_key)
    return result.collect(engine="streaming").to_pandas()


def on_duckdb(table: Table, query: Query, duckdb: Any, path: str) -> object:
    sql = _sql(table, query, quartiles=f"quantile_cont({{column}}, {QUARTILES})")
    # One statement, since a relation sniffs the file again at each step; and a sample like the others'.
    source = "WITH records AS (FROM read_csv(?, sample_size = 1000))"
    result = duckdb.execute(f"{source} {sql}", [path])
    return _as_description(table, result.fetchone()) if query == "describe" else result.df()


def on_datafusion(table: Table, query: Query, datafusion: Any, path: str) -> object:
    config = datafusion.SessionConfig()
    if query == "head":
        # A parallel scan would return rows from whichever part of the file came first.
        config = config.with_target_partitions(1)
    context = datafusion.SessionContext(config)
    # DataFusion reads quoted newlines, but its type inference fails on them.
    schema = _arrow_schema(path) if table.quoted_newlines else None
    options = datafusion.CsvReadOptions(newlines_in_values=table.quoted_newlines, schema=schema)
    context.register_csv("records", path, options=options)
    quartiles = ", ".join(f"percentile_cont({{column}}, {quartile})" for quartile in QUARTILES)
    result = context.sql(_sql(table, query, quartiles)).to_arrow_table()
    if query == "describe":
        return _as_description(table, [column[0].as_py() for column in result.columns])
    return result.to_pandas(date_as_object=False)


def _arrow_schema(path: str) -> object:
    from pyarrow import csv

    first_block = csv.ReadOptions(block_size=1 << 16, use_threads=False)
    with csv.open_csv(path, first_block, csv.ParseOptions(newlines_in_values=True)) as reader:
        return reader.schema


def _sql(table: Table, query: Query, quartiles: str) -> str:
    """`quartiles` is the dialect's way to get the exact quartiles of `{column}`."""
    match query:
        case "head":
            return f"SELECT * FROM records LIMIT {HEAD_ROWS}"
        case "arithmetic":
            a, b, c = table.operands
            return f'SELECT "{a}" + "{b}" * "{c}" FROM records'
        case "filter":
            column, value = table.filtered
            return f"""SELECT * FROM records WHERE "{column}" = '{value}'"""
        case "describe":
            statistics = ", ".join(
                f'count("{name}"), avg("{name}"), stddev_samp("{name}"), min("{name}"), '
                + quartiles.format(column=f'"{name}"')
                + f', max("{name}")'
                for name in table.numeric
            )
            return f"SELECT {statistics} FROM records"
        case "value_counts":
            key = f'"{table.counted}"'
            return f"SELECT {key}, count(*) FROM records WHERE {key} IS NOT NULL GROUP BY 1 ORDER BY 2 DESC"
        case "groupby":
            return f'SELECT "{table.group_key}", avg("{table.averaged}") FROM records GROUP BY 1 ORDER BY 1'


def _as_description(table: Table, row: Any) -> object:
    """Lay out one row of statistics, in which the quartiles may be a list, as pandas' describe does."""
    import numpy as np
    import pandas as pd

    values = np.hstack(row).reshape(len(table.numeric), len(STATISTICS))
    return pd.DataFrame(values.T, index=STATISTICS, columns=list(table.numeric))
