"""Joins. pandas, on the empty metas, checks the arguments and gives the labels."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import pandas as pd

from shoal._engine import Expr, Frame
from shoal.dataframe._casts import cast, dtype_of
from shoal.dataframe._convert import TEXT, literal
from shoal.dataframe._core import Collection, refuse, wrap
from shoal.dataframe._elementwise import as_lazy
from shoal.dataframe._exchange import (
    check_hints,
    check_shuffle_method,
    key_named,
    listed,
    partition_count,
    settle_keys,
)
from shoal.dataframe._functions import decoded
from shoal.dataframe._layout import Layout
from shoal.dataframe._lookup import list_literal
from shoal.dataframe._merge_options import divided_like, sorted_join, validated

_ENGINE_JOINS = {
    **{how: how for how in ("inner", "left", "right", "outer", "leftsemi", "left_anti", "right_anti")},
    "cross": "inner",
}
_ORIGINS = ["left_only", "right_only", "both"]
_NO_LABEL = object()


class _Side(NamedTuple):
    source: Any
    labels: list[Hashable]
    """What each key was called. None if the key is the index."""
    keys: list[Expr]

    @classmethod
    def on(cls, source: Any, labels: Any) -> _Side:
        labels = list(labels) if isinstance(labels, tuple) and labels not in source else listed(labels)
        return cls(source, labels, [key_named(source, label) for label in labels])

    @classmethod
    def on_index(cls, source: Any, names: Sequence[Hashable] | None = None) -> _Side:
        index, own = source._frame.index, source._layout.index_names
        keys = index if names is None else [index[own.index(name)] for name in names]
        return cls(source, [None] * len(keys), keys)

    @property
    def is_on_index(self) -> bool:
        return self.labels[0] is None

    @property
    def frame(self) -> Frame:
        """The index too as columns, since a join drops it."""
        frame: Frame = self.source._frame
        return frame.select(self.source._layout.table_names, frame.index + frame.columns)


class _Joined(NamedTuple):
    """The engine's join, and its columns by what they stand for."""

    frame: Frame
    left_index: list[Expr]
    left_columns: list[Expr]
    right_index: list[Expr]
    right_columns: list[Expr]
    keys: list[Expr]
    origin: Expr

    @classmethod
    def of(
        cls, left: _Side, right: _Side, how: str, sort: bool, validate: str | None, broadcast: bool | None
    ) -> _Joined:
        join = sorted_join if sort else Frame.join
        frame = join(left.frame, right.frame, left.keys, right.keys, _ENGINE_JOINS[how], broadcast)
        if validate is not None:
            frame = validated(frame, validate, left=(left.frame, left.keys), right=(right.frame, right.keys))
        columns, frames = iter(frame.columns), (left.source._frame, right.source._frame)
        parts = [part for own in frames for part in (own.index, own.columns)]
        parts[2:] = [[], []] if how == "leftsemi" else parts[2:]
        left_index, left_columns, right_index, right_columns, keys = (
            [next(columns) for _ in part] for part in (*parts, left.keys)
        )
        return cls(frame, left_index, left_columns, right_index, right_columns, keys, next(columns))


def merge(
    left: Any,
    right: Any,
    how: str = "inner",
    on: Any = None,
    left_on: Any = None,
    right_on: Any = None,
    left_index: bool = False,
    right_index: bool = False,
    suffixes: Sequence[str | None] = ("_x", "_y"),
    indicator: bool | str = False,
    shuffle_method: str | None = None,
    npartitions: int | None = None,
    broadcast: bool | None = None,
    sort: bool = False,
    validate: str | None = None,
) -> Any:
    """Join two frames or named series, lazy or pandas, as `pandas.merge` does, in no particular row order.

    Parameters
    ----------
    how
        One of pandas' joins, or "leftsemi" for the left rows that have a match, each once.
    broadcast
        True sends all of the side with fewer partitions to every task, and False shuffles both sides. By
        default, or given a number, the smaller side is sent. One too large for memory is always shuffled.
    sort
        Put the rows in pandas' order, which is that of the keys.
    validate
        Which sides' keys must be unique, such as "1:m". It is checked when the rows are computed.
    """
    check_shuffle_method(shuffle_method)
    if how not in _ENGINE_JOINS:
        raise ValueError(f"how must be one of {', '.join(_ENGINE_JOINS)}, not {how!r}")
    if not isinstance(broadcast, bool):
        check_hints(broadcast=broadcast)
        broadcast = None
    left, right = _operand(left), _operand(right)
    sides = _sides(left, right, how, on, left_on, right_on, left_index, right_index)
    for side in sides or ():
        settle_keys(side.source._frame, side.keys)
    if sides and len(sides[0].keys) == len(sides[1].keys) and (known := _with_known_categories(*sides)):
        left, right = known
        sides = _sides(left, right, how, on, left_on, right_on, left_index, right_index)
    is_semi = how == "leftsemi"
    if is_semi:
        refuse(indicator=(indicator, False))
    on_one_form = not (left_index or right_index) and (on is None or (left_on is None and right_on is None))
    meta = None
    if not (sides and _is_plain(*sides, suffixes) and on_one_form and not indicator):
        meta = pd.merge(
            *(left._guessed_meta, right._guessed_meta, "inner" if is_semi else how),
            *(on, left_on, right_on, left_index, right_index),
            suffixes=suffixes,
            indicator=indicator,
        )
    if sides is None:
        raise ValueError("there are no keys to merge on")
    joined = _Joined.of(*_comparable(*sides), how, sort, validate, broadcast)
    result = (
        _semi_join(*sides, joined) if is_semi else _join(*sides, joined, how, suffixes, bool(indicator), meta)
    )
    if left.known_divisions and right.known_divisions:
        result = divided_like(result, how, *sides)
    return result if npartitions is None else result._by_count(partition_count(npartitions, result))


def _operand(value: Any) -> Any:
    lazy = as_lazy(value)
    if not isinstance(lazy, Collection):
        raise TypeError(f"only frames and series can be merged, not a {type(value).__name__}")
    source: Any = lazy
    if source.ndim == 1 and source.name is None:
        raise ValueError("a Series without a name cannot be merged")
    return source.to_frame() if source.ndim == 1 else source


def _sides(
    left: Any, right: Any, how: str, on: Any, left_on: Any, right_on: Any, left_index: bool, right_index: bool
) -> tuple[_Side, _Side] | None:
    """The keys of each side. None if the arguments name none, which pandas can explain."""
    if how == "cross":
        return _Side(left, [_NO_LABEL], [literal(0)]), _Side(right, [_NO_LABEL], [literal(0)])
    if left_index and right_index:
        own, other = left._layout.index_names, right._layout.index_names
        is_by_position = own == other or len(own) == len(other) == 1
        names = None if is_by_position else [name for name in own if name is not None and name in other]
        return _Side.on_index(left, names), _Side.on_index(right, names)
    if on is None and left_on is None and right_on is None:
        on = [label for label in left.columns if label in right.columns]
    if on is not None:
        left_on = right_on = on
    if (left_on is None and not left_index) or (right_on is None and not right_index):
        return None
    first = _Side.on_index(left) if left_index else _Side.on(left, left_on)
    second = _Side.on_index(right) if right_index else _Side.on(right, right_on)
    return (first, second) if first.keys and second.keys else None


def _with_known_categories(left: _Side, right: _Side) -> list[Any] | None:
    """Categorical keys stay so only if both have the same categories, so unknown ones are computed now."""
    pairs = [
        pair
        for pair in zip(left.keys, right.keys, strict=True)
        if all(key.kind == "category" for key in pair)
    ]
    if all(len(dtype_of(key).categories) for pair in pairs for key in pair):
        return None
    sources = []
    for side, keys in zip((left, right), zip(*pairs, strict=True), strict=True):
        source = side.source
        known = {
            source._as_series(key, None)._frame.token: source._as_series(key, None).cat.as_known()._expr
            for key in keys
        }
        index, columns = (
            [known.get(source._as_series(expr, None)._frame.token, expr) for expr in exprs]
            for exprs in (source._frame.index, source._frame.columns)
        )
        sources.append(
            wrap(source._frame.with_index(index).select(source._frame.names, columns), source._layout)
        )
    return sources


def _is_plain(left: _Side, right: _Side, suffixes: Sequence[str | None]) -> bool:
    """Whether pandas has nothing to object to or decide. Asking it takes longer than a small join."""
    own, other = (side.source.columns for side in (left, right))
    if not all(each.dtype == TEXT and each.is_unique and each.name is None for each in (own, other)):
        return False
    own, other = set(own.tolist()), set(other.tolist())
    levels = {*left.source._layout.index_names, *right.source._layout.index_names}
    return (
        len(left.keys) == len(right.keys)
        and suffixes == ("_x", "_y")
        and (own - levels).issuperset(left.labels)
        and (other - levels).issuperset(right.labels)
        and own & other
        <= {one for one, theirs in zip(left.labels, right.labels, strict=True) if one == theirs}
        and all(map(Expr.has_dtype_of, left.keys, right.keys))
    )


def _comparable(left: _Side, right: _Side) -> tuple[_Side, _Side]:
    """The sides with one dtype for each pair of keys."""
    left_keys, right_keys = [], []
    for one, other in zip(left.keys, right.keys, strict=True):
        if one.has_dtype_of(other):
            left_keys.append(one)
            right_keys.append(other)
            continue
        own, theirs = dtype_of(one), dtype_of(other)
        if not (one.kind == "category" and len(own.categories) and own == theirs):
            one, other = _values(one), _values(other)
        dtype = _common_dtype(dtype_of(one), dtype_of(other))
        left_keys.append(_as_dtype(left.source._frame, one, dtype))
        right_keys.append(_as_dtype(right.source._frame, other, dtype))
    return left._replace(keys=left_keys), right._replace(keys=right_keys)


def _values(key: Expr) -> Expr:
    return Expr.call("decode_categories", [key], decoded) if key.kind == "category" else key


def _common_dtype(one: Any, other: Any) -> Any:
    if one == other:
        return one
    if isinstance(one, pd.DatetimeTZDtype) and isinstance(other, pd.DatetimeTZDtype) and one.tz != other.tz:
        one, other = pd.DatetimeTZDtype(one.unit, "UTC"), pd.DatetimeTZDtype(other.unit, "UTC")
    return pd.concat([pd.Series([], dtype=one), pd.Series([], dtype=other)]).dtype


def _as_dtype(frame: Frame, key: Expr, dtype: Any) -> Expr:
    own = dtype_of(key)
    # Dtypes whose categories differ only in order are equal, but their codes are not.
    is_same = own == dtype and (key.kind != "category" or own.categories.equals(dtype.categories))
    return key if is_same else cast(frame, "<key>", key, dtype)


def _semi_join(left: _Side, right: _Side, joined: _Joined) -> Any:
    layout = Layout("frame", left.source.columns)
    frame = joined.frame.select(layout.column_names, joined.left_columns)
    if left.is_on_index or right.is_on_index:
        layout = layout._replace(index_names=left.source._layout.index_names)
        return wrap(frame.with_index(joined.left_index), layout)
    return wrap(frame.numbered(), layout)


def _join(
    left: _Side,
    right: _Side,
    joined: _Joined,
    how: str,
    suffixes: Sequence[str | None],
    indicator: bool,
    meta: pd.DataFrame | None,
) -> Any:
    index, names = ([], []) if meta is None else _index(left, right, how, joined, meta)
    labels, columns = _columns(left, right, joined, suffixes)
    for at, (own, other) in enumerate(zip(left.labels, right.labels, strict=True)):
        # pandas fills one key in from the other, unless they are two columns with different names.
        label = other if own is None else own
        if label is None or how == "cross" or (type(own) is type(other) is str and own != other):
            continue
        key = joined.keys[at]
        if label in labels:
            position = labels.index(label)
            may_lack_rows = how in (
                "outer",
                *(("left", "left_anti") if own is None else ("right", "right_anti")),
            )
            if may_lack_rows or not _keeps_dtype(columns[position], key):
                columns[position] = key
        elif label in names:
            index[names.index(label)] = key
        else:
            labels.insert(at, label)
            columns.insert(at, key)
    if indicator:
        columns.append(Expr.call("from_codes", [joined.origin, list_literal(_ORIGINS)]))
    for at, dtype in enumerate(() if meta is None else meta.dtypes):
        # pandas falls back on objects for keys of unlike kinds.
        if dtype == "object" and columns[at].kind != "foreign":
            columns[at] = cast(joined.frame, "<key>", columns[at], dtype)
    layout = Layout(
        "frame", pd.Index(labels, TEXT) if meta is None else meta.columns, index_names=tuple(names) or (None,)
    )
    frame = joined.frame.select(layout.column_names, columns)
    return wrap(frame.with_index(index) if index else frame.numbered(), layout)


def _keeps_dtype(column: Expr, key: Expr) -> bool:
    """Whether a key column stays as it was, and does not take the dtype that it was compared in."""
    return (
        {column.kind, key.kind} <= {"integer", "float"}
        or column.has_dtype_of(key)
        or dtype_of(column) == dtype_of(key)
    )


def _index(
    left: _Side, right: _Side, how: str, joined: _Joined, meta: pd.DataFrame
) -> tuple[list[Expr], list[Any]]:
    """The result's levels and their names. There are none if its rows are numbered."""
    own, other = list(left.source._layout.index_names), list(right.source._layout.index_names)
    if left.is_on_index and right.is_on_index:
        if len(own) == len(other) == 1 or own == other:
            return list(joined.keys), other if how.startswith("right") else own
        names = list(meta.index.names)
        levels = dict(zip(own + other, joined.left_index + joined.right_index, strict=True))
        levels |= zip([name for name in own if name is not None and name in other], joined.keys, strict=True)
        return [levels[name] for name in names], names
    if right.is_on_index:
        return list(joined.left_index), own
    if left.is_on_index:
        return list(joined.right_index), other
    names = [name for name in meta.index.names if name is not None]
    return [joined.keys[left.labels.index(name)] for name in names], names


def _columns(
    left: _Side, right: _Side, joined: _Joined, suffixes: Sequence[str | None]
) -> tuple[list[Any], list[Expr]]:
    """The columns of both sides with a shared key once, and the labels that get no suffix."""
    shared = [own for own, other in zip(left.labels, right.labels, strict=True) if own == other]
    own = list(zip(left.source.columns.tolist(), joined.left_columns, strict=True))
    others = zip(right.source.columns.tolist(), joined.right_columns, strict=True)
    other = [(label, column) for label, column in others if label not in shared]
    overlap = {label for label, _ in own} & {label for label, _ in other}
    labels = [
        _NO_LABEL if suffix and label in overlap else label
        for side, suffix in zip((own, other), suffixes, strict=True)
        for label, _ in side
    ]
    return labels, [column for _, column in own + other]


class Joins:
    def merge(self, right: Any, *args: Any, **options: Any) -> Any:
        """Join with a frame or a named series on columns or the index. See `dd.merge`."""
        return merge(self, right, *args, **options)

    def join(
        self,
        other: Any,
        on: Any = None,
        how: str = "left",
        lsuffix: str = "",
        rsuffix: str = "",
        shuffle_method: str | None = None,
        npartitions: int | None = None,
        sort: bool = False,
        validate: str | None = None,
    ) -> Any:
        """Join the index, or the columns `on`, with the index of another frame or of each of a list."""
        join = functools.partial(
            merge,
            how=how,
            suffixes=(lsuffix, rsuffix),
            shuffle_method=shuffle_method,
            npartitions=npartitions,
            sort=sort,
            validate=validate,
        )
        if how == "cross":
            return join(self, other, on=on)
        if not isinstance(other, (list, tuple)):
            return join(self, other, left_on=on, left_index=on is None, right_index=True)
        if on is not None or lsuffix or rsuffix:
            raise ValueError("a list of frames can be joined only on the index, and without suffixes")
        return functools.reduce(functools.partial(join, left_index=True, right_index=True), other, self)
