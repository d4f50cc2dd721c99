"""Small summaries of answers, by which engines in different processes are compared.

A digest ignores what the engines are free to choose: column names, row numbers, row order, integer
widths and time units. It keeps each number tied to the text and dates in its row.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

# Engines add floats in different orders.
RELATIVE_TOLERANCE = 1e-9
# Results up to this length are kept whole: in a sum, a large count would hide a wrong quantile.
WHOLE_ROWS = 100

Cell = float | str


@dataclass(frozen=True)
class Digest:
    """An answer's length and content. Either is None when the engine does not report it."""

    rows: int | None = None
    cells: list[Cell] | None = None

    def difference(self, other: Digest) -> str | None:
        """Describe the first disagreement, if there is one."""
        if self.rows is not None and other.rows is not None and self.rows != other.rows:
            return f"{self.rows} rows against {other.rows}"
        if self.cells is None or other.cells is None:
            return None
        if len(self.cells) != len(other.cells):
            return "the columns differ in number or type"
        for mine, theirs in zip(self.cells, other.cells, strict=True):
            if not _agree(mine, theirs):
                return f"{mine!r} against {theirs!r}"
        return None


def _agree(left: Cell, right: Cell) -> bool:
    if isinstance(left, str) or isinstance(right, str):
        return left == right
    return math.isclose(left, right, rel_tol=RELATIVE_TOLERANCE) or (math.isnan(left) and math.isnan(right))


def digest(answer: object) -> Digest:
    """Summarise a pandas object, a sequence or a scalar."""
    import pandas as pd

    frame = _as_frame(answer)
    numbers = frame.select_dtypes("number").astype("float64")
    labels = _row_labels(frame.drop(columns=numbers.columns))
    cells: list[Cell] = []
    if len(frame) <= WHOLE_ROWS:
        rows = zip(labels, numbers.to_numpy().tolist(), strict=True)
        for label, values in sorted(rows, key=lambda row: (row[0], [(math.isnan(v), v) for v in row[1]])):
            cells += [label, *values]
    else:
        hashes = pd.util.hash_pandas_object(labels, index=False)
        weights = 1 + hashes / 2.0**64
        cells.append(hex(hashes.sum()))
        for column in (numbers[name] for name in numbers.columns):
            cells += [str(column.count()), float((column * weights).sum()), float((column**2).sum())]
    return Digest(len(frame), cells)


def _as_frame(answer: object) -> pd.DataFrame:
    import pandas as pd

    if not isinstance(answer, pd.DataFrame | pd.Series):
        return pd.DataFrame(list(answer) if isinstance(answer, list | tuple) else [answer])
    # pandas puts group keys in the index, where the other engines have a column.
    numbers_the_rows = answer.index.name is None and pd.api.types.is_integer_dtype(answer.index)
    return pd.DataFrame(answer).reset_index(drop=numbers_the_rows)


def _row_labels(frame: pd.DataFrame) -> pd.Series[str]:
    import pandas as pd

    labels = pd.Series("", index=frame.index, dtype="str")
    for column in (frame[name] for name in frame.columns):
        if column.dtype.kind == "M":
            # As a number, so that a date that was left as text does not pass.
            column = column.dt.as_unit("us").astype("int64")
        labels = labels + column.astype("str").fillna("<missing>") + "|"
    return labels
