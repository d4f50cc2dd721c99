"""Python's operators, for any lazy value that can apply a row-by-row function."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def _operator(function: str, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Operators, /, *others: object) -> Any:
        return self._operate(function, *((*others, self) if reflected else (self, *others)))

    return method


def _both_ways(function: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _operator(function), _operator(function, reflected=True)


class Operators:
    def _operate(self, function: str, *operands: object) -> Any:
        from shoal.dataframe._elementwise import elementwise

        return elementwise(function, *operands)

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("sub")
    __mul__, __rmul__ = _both_ways("mul")
    __truediv__, __rtruediv__ = _both_ways("truediv")
    __floordiv__, __rfloordiv__ = _both_ways("floordiv")
    __mod__, __rmod__ = _both_ways("mod")
    __pow__, __rpow__ = _both_ways("pow")
    __and__, __rand__ = _both_ways("and")
    __or__, __ror__ = _both_ways("or")
    __xor__, __rxor__ = _both_ways("xor")
    __eq__, __ne__ = _operator("eq"), _operator("ne")
    __lt__, __le__ = _operator("lt"), _operator("le")
    __gt__, __ge__ = _operator("gt"), _operator("ge")
    __neg__, __pos__ = _operator("neg"), _operator("pos")
    __abs__, __invert__ = _operator("abs"), _operator("invert")

    def __divmod__(self, other: object) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: object) -> tuple[Any, Any]:
        return self.__rfloordiv__(other), self.__rmod__(other)
