"""Database tables, read and written by pandas with SQLAlchemy. Values are always bound as parameters."""

from __future__ import annotations

import contextlib
import datetime
import decimal
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.compat._optional import import_optional_dependency

from shoal.dataframe._core import refuse
from shoal.dataframe._layout import Pandas
from shoal.dataframe._meta import make_meta
from shoal.dataframe.io.memory import from_delayed
from shoal.delayed import Delayed
from shoal.utils import parse_bytes


def _sqlalchemy() -> Any:
    return import_optional_dependency("sqlalchemy")


class _Database(NamedTuple):
    """Each task makes its own connection, as one can be neither shared nor sent."""

    uri: Any
    options: Mapping[str, Any]

    @classmethod
    def of(cls, uri: Any, options: Mapping[str, Any] | None) -> _Database:
        if not isinstance(uri, (str, _sqlalchemy().URL)):
            raise TypeError(f"a database must be given by its URI, not as a {type(uri).__name__}")
        return cls(uri, options or {})

    @contextlib.contextmanager
    def transaction(self) -> Iterator[Any]:
        engine = _sqlalchemy().create_engine(self.uri, **self.options)
        try:
            with engine.begin() as connection:
                yield connection
        finally:
            engine.dispose()

    def read(self, query: Any, options: Mapping[str, Any]) -> pd.DataFrame:
        with self.transaction() as connection:
            return pd.read_sql_query(query, connection, **options)


def _plain(value: Any) -> Any:
    """Database drivers bind only Python's own types."""
    if isinstance(value, (np.datetime64, pd.Timestamp)):
        return pd.Timestamp(value).to_pydatetime()
    return value.item() if isinstance(value, np.generic) else value


def _even_bounds(least: Any, greatest: Any, count: int, name: str) -> list[Any]:
    if count == 1:
        return [least, greatest]
    if not isinstance(least, (int, float, decimal.Decimal, datetime.date)):
        raise TypeError(f"the column {name!r} holds neither numbers nor times, so it needs divisions=")
    first: Any = least
    span = greatest - first
    starts = {
        first + (span * at // count if isinstance(span, int) else span * at / count) for at in range(count)
    }
    return [*sorted(starts), greatest]


def read_sql_query(
    sql: Any,
    con: Any,
    index_col: Any,
    divisions: Sequence[Any] | None = None,
    npartitions: int | None = None,
    limits: tuple[Any, Any] | None = None,
    bytes_per_chunk: int | str = "256 MiB",
    head_rows: int = 5,
    meta: Any = None,
    engine_kwargs: Mapping[str, Any] | None = None,
    **kwargs: Any,
) -> Any:
    """A lazy frame from an SQLAlchemy `select`, sorted and divided by ranges of the column `index_col`.

    Other keywords are those of pandas' `read_sql_query`.

    Parameters
    ----------
    con
        The database's URI.
    divisions, npartitions, bytes_per_chunk
        Where the partitions start and the last ends, or how many equal ranges to make, or about how
        large each should be.
    limits
        The least and the greatest value to read. Without these or `divisions` all rows are read, and
        those whose `index_col` is NULL come last.
    head_rows
        How many rows to read now, to learn the dtypes and the size of a row.
    """
    sa, database = _sqlalchemy(), _Database.of(con, engine_kwargs)
    refuse(chunksize=(kwargs.get("chunksize"), None))
    if not hasattr(sql, "subquery"):
        raise TypeError(f"the query must be an SQLAlchemy select, not a {type(sql).__name__}")
    if divisions is not None and (npartitions is not None or limits is not None):
        raise TypeError("divisions cannot be passed together with npartitions or limits")
    if npartitions is not None and npartitions < 1:
        raise ValueError(f"npartitions must be positive, not {npartitions}")
    if head_rows < 1 and (meta is None or (divisions is None and npartitions is None)):
        raise ValueError("head_rows=0 needs meta, and divisions or npartitions")
    source, name = sql.subquery(), str(getattr(index_col, "name", index_col))
    key, rows, options = _column(source, name), sa.select(source), {"index_col": name, **kwargs}
    head = database.read(rows.limit(head_rows), options) if head_rows > 0 else make_meta(meta)
    meta = make_meta(head if meta is None else meta)
    if meta.index.name != name:
        meta = meta.set_index(name) if name in meta else make_meta(meta, head.index.rename(name))

    has_nulls = False
    if divisions is None:
        summary = sa.select(sa.func.min(key), sa.func.max(key), sa.func.count(key), sa.func.count())
        if limits is not None:
            limits = _plain(limits[0]), _plain(limits[1])
            summary = summary.where(key.between(*limits))
        with database.transaction() as connection:
            least, greatest, labelled, total = connection.execute(summary).one()
        if npartitions is None:
            size = total * head.memory_usage(deep=True).sum() / max(len(head), 1)
            npartitions = max(1, math.ceil(size / parse_bytes(bytes_per_chunk)))
        has_nulls = labelled < total
        divisions = (
            _even_bounds(*limits or (least, greatest), npartitions, name) if labelled or limits else []
        )
    elif len(divisions) < 2:
        raise ValueError(f"divisions must have a start and an end, not {divisions!r}")

    bounds = [_plain(bound) for bound in divisions]
    conditions = [sa.and_(key >= start, key < stop) for start, stop in pairwise(bounds[:-1])]
    conditions += [key.between(*bounds[-2:])] if bounds else []
    conditions += [key.is_(None)] if has_nulls or not bounds else []
    reads = [partial(database.read, rows.where(condition).order_by(key), options) for condition in conditions]
    # A database's order of text need not be Python's, and SQLite may hold times as text.
    is_ordered = bool(bounds) and not has_nulls and not isinstance(bounds[0], str)
    known = pd.Index(bounds).tolist() if is_ordered else None
    return from_delayed([Delayed(read, "read_sql", ()) for read in reads], meta, known)


def _column(table: Any, column: Any) -> Any:
    if isinstance(column, str) and column not in table.columns:
        raise KeyError(f"there is no column {column!r} among {list(table.columns.keys())}")
    return table.columns[column] if isinstance(column, str) else column


def read_sql_table(
    table_name: str,
    con: Any,
    index_col: Any,
    divisions: Sequence[Any] | None = None,
    npartitions: int | None = None,
    limits: tuple[Any, Any] | None = None,
    columns: Sequence[Any] | None = None,
    bytes_per_chunk: int | str = "256 MiB",
    head_rows: int = 5,
    schema: str | None = None,
    meta: Any = None,
    engine_kwargs: Mapping[str, Any] | None = None,
    **kwargs: Any,
) -> Any:
    """A lazy frame from a table, or from some of its `columns`. See `read_sql_query` for the rest."""
    sa = _sqlalchemy()
    if not isinstance(table_name, str):
        raise TypeError(f"a table's name must be text, not a {type(table_name).__name__}; see read_sql_query")
    with _Database.of(con, engine_kwargs).transaction() as connection:
        try:
            table = sa.Table(table_name, sa.MetaData(), autoload_with=connection, schema=schema)
        except sa.exc.NoSuchTableError:
            raise ValueError(f"the database has no table {table_name!r}") from None
    wanted = [*(table.columns if columns is None else columns), index_col]
    chosen = [_column(table, column if isinstance(column, str) else _own(table, column)) for column in wanted]
    query = sa.select(*{column.name: column for column in chosen}.values()).select_from(table)
    return read_sql_query(
        query,
        con,
        index_col,
        divisions,
        npartitions,
        limits,
        bytes_per_chunk,
        head_rows,
        meta,
        engine_kwargs,
        **kwargs,
    )


def _own(table: Any, column: Any) -> Any:
    """A plain column object stands for the table's column of its name. An expression stays as it is."""
    return (
        column.name
        if isinstance(column, _sqlalchemy().ColumnClause) and column.name in table.columns
        else column
    )


def read_sql(sql: Any, con: Any, index_col: Any, **kwargs: Any) -> Any:
    """`read_sql_table` if `sql` is a table's name, and otherwise `read_sql_query`."""
    return (read_sql_table if isinstance(sql, str) else read_sql_query)(sql, con, index_col, **kwargs)


def _insert(
    database: _Database, options: dict[str, Any], must_create: bool, rows: Pandas, is_created: bool
) -> bool:
    """Whether the table exists now. Creating it waits for rows, as they show the types of objects."""
    if not len(rows) and (is_created or not must_create):
        return is_created
    with database.transaction() as connection:
        rows.to_sql(con=connection, **options | ({"if_exists": "append"} if is_created else {}))
    return True


def _nothing(*_: object) -> None:
    return None


def to_sql(
    df: Any,
    name: str,
    uri: Any,
    schema: str | None = None,
    if_exists: str = "fail",
    index: bool = True,
    index_label: Any = None,
    chunksize: int | None = None,
    dtype: Any = None,
    method: Any = None,
    compute: bool = True,
    parallel: bool = False,
    engine_kwargs: Mapping[str, Any] | None = None,
) -> Any:
    """Insert the rows into a table, with one transaction for each partition, in order unless `parallel`.

    A failure leaves the partitions that were inserted before it. The options are pandas'.
    """
    database, parts = _Database.of(uri, engine_kwargs), df.to_delayed()
    options: dict[str, Any] = {"name": name, "schema": schema, "if_exists": if_exists, "index": index}
    options |= {"index_label": index_label, "chunksize": chunksize, "dtype": dtype, "method": method}
    inserts: list[Delayed] = []
    for part in parts:
        insert = partial(_insert, database, options, parallel or len(inserts) + 1 == len(parts))
        is_created = inserts[0 if parallel else -1] if inserts else False
        inserts.append(Delayed(insert, "to_sql", (part, is_created)))
    done = Delayed(_nothing, "to_sql", tuple(inserts), internal=True)
    return done.compute() if compute else done
