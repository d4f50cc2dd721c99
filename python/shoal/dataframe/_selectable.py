"""Picking columns from rows that wait for a statistic."""

from __future__ import annotations

from typing import Any


class Selectable:
    """Columns of `_source` can be picked by label or as attributes."""

    _source: Any

    def __getitem__(self, key: Any) -> Any:
        raise NotImplementedError

    def _selected(self, key: Any) -> Any:
        if self._source.ndim == 1:
            raise KeyError(f"a Series has no column {key!r}")
        return self._source[list(key) if isinstance(key, tuple) and key not in self._source else key]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or self._source.ndim == 1 or name not in self._source.columns:
            raise AttributeError(f"a {type(self).__name__} has no attribute or column {name!r}")
        return self[name]
