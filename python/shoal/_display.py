"""The HTML that notebooks show. Everything but `Markup` is escaped on its way in."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from shoal._stacks import ipython_shell

ACCENT = "#2b9db5"


class Markup(str):
    """Text that is HTML already."""

    __slots__ = ()


def tag(name: str, *children: object, **attributes: object) -> Markup:
    spelled = "".join(f' {key.replace("_", "-")}="{escape(str(value))}"' for key, value in attributes.items())
    inside = "".join(child if isinstance(child, Markup) else escape(str(child)) for child in children)
    return Markup(f"<{name}{spelled}>{inside}</{name}>")


def table(rows: Iterable[Sequence[object]], headings: Sequence[object] = ()) -> Markup:
    """The first cell of each row is its heading."""

    def row(cells: Sequence[object], kind: str) -> Markup:
        kinds = ["th", *[kind] * (len(cells) - 1)]
        return tag("tr", *(tag(*pair, style="text-align: left") for pair in zip(kinds, cells, strict=True)))

    head = [tag("thead", row(headings, "th"))] if headings else []
    return tag("table", *head, tag("tbody", *(row(cells, "td") for cells in rows)))


def card(title: str, facts: Mapping[str, object], *more: Markup) -> Markup:
    """Facts that are None are left out."""
    known = table(fact for fact in facts.items() if fact[1] is not None)
    body = tag("div", known, *more, style="display: flex; flex-wrap: wrap; gap: 24px; align-items: center")
    return tag("div", tag("b", title), body, style=f"border-left: 3px solid {ACCENT}; padding-left: 10px")


def link(address: str | None) -> Markup | None:
    return tag("a", address, href=address, target="_blank") if address else None


def in_notebook() -> bool:
    return hasattr(ipython_shell(), "kernel")
