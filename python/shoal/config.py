"""Settings, taken from `SHOAL_*` environment variables and changed with `set`.

A dot in a key steps into a nested dictionary. Hyphens and underscores are the same character, so
`memory-limit`, `memory_limit=` and `SHOAL_MEMORY_LIMIT` all name one setting.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False  # Importing `typing` would slow down `import shoal`.
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, Literal

    Settings = dict[str, Any]

__all__ = ["config", "get", "merge", "pop", "refresh", "set", "update", "update_defaults"]

_ENVIRONMENT_PREFIX = "SHOAL_"
_SHELL_WORDS = {"true": True, "false": False, "none": None, "null": None}
_ABSENT: Any = object()

config: Settings = {}
_global_config = config  # For the functions whose `config` parameter hides the name.


def _stored_spelling(name: str, settings: Mapping[str, Any]) -> str:
    """The spelling under which `settings` already holds `name`, or else `name` itself."""
    if name not in settings and isinstance(name, str) and ("_" in name or "-" in name):
        hyphenated = name.replace("_", "-")
        for stored in tuple(settings):  # A copy, since another thread may be adding a key.
            if isinstance(stored, str) and stored.replace("_", "-") == hyphenated:
                return stored
    return name


def get(key: str, default: Any = _ABSENT, config: Settings | None = None, override_with: Any = None) -> Any:
    """Return the setting `key`, or `default` if it is not set. With no default, raise `KeyError`.

    `override_with` wins unless it is `None`, which suits an optional argument that falls back on a setting.
    """
    if override_with is not None:
        return override_with
    found: Any = _global_config if config is None else config
    for name in key.split("."):
        found = found.get(_stored_spelling(name, found), _ABSENT) if isinstance(found, dict) else _ABSENT
        if found is _ABSENT:
            if default is _ABSENT:
                raise KeyError(key)
            return default
    return found


def pop(key: str, default: Any = _ABSENT, config: Settings | None = None) -> Any:
    """As `get`, and forget the setting."""
    value, (parents, _, name) = get(key, default, config), key.rpartition(".")
    section = get(parents, None, config) if parents else _global_config if config is None else config
    if isinstance(section, dict):
        section.pop(_stored_spelling(name, section), None)
    return value


class set:
    """Change settings now and, when used in a `with` statement, put them back at its end.

    >>> with set({"memory-limit": "2GiB"}, num_workers=4):
    ...     get("num-workers")
    4

    In a keyword, `__` stands for a dot. Settings belong to the process, not to a thread.
    """

    def __init__(
        self, arg: Mapping[str, Any] | None = None, config: Settings | None = None, **kwargs: Any
    ) -> None:
        self.config = _global_config if config is None else config
        self._replaced: list[tuple[Settings, str, Any]] = []
        try:
            for key, value in (arg or {}).items():
                self._assign(key, value)
            for keyword, value in kwargs.items():
                self._assign(keyword.replace("__", "."), value)
        except BaseException:
            self._restore()
            raise

    def __enter__(self) -> Settings:
        return self.config

    def __exit__(self, *exception: object) -> None:
        self._restore()

    def _assign(self, key: str, value: Any) -> None:
        *parents, leaf = key.split(".")
        section = self.config
        for parent in parents:
            parent = _stored_spelling(parent, section)
            if section.get(parent) is None:
                self._replace(section, parent, {})
            section = section[parent]
            if not isinstance(section, dict):
                raise TypeError(f"Cannot set {key!r}: {parent!r} holds {section!r}, not nested settings")
        self._replace(section, _stored_spelling(leaf, section), value)

    def _replace(self, section: Settings, name: str, value: Any) -> None:
        self._replaced.append((section, name, section.get(name, _ABSENT)))
        section[name] = value

    def _restore(self) -> None:
        while self._replaced:
            section, name, previous = self._replaced.pop()
            if previous is _ABSENT:
                section.pop(name, None)
            else:
                section[name] = previous


def update(
    old: Settings,
    new: Mapping[str, Any],
    priority: Literal["old", "new", "new-defaults"] = "new",
    defaults: Mapping[str, Any] | None = None,
) -> Settings:
    """Copy `new` into `old`, section by section, and return `old`.

    `priority` says whose value stays where both have one. With "new-defaults", the old value gives way
    only if it still equals the one in `defaults`.
    """
    from collections.abc import Mapping

    if priority not in ("old", "new", "new-defaults"):
        raise ValueError(f"priority must be 'old', 'new' or 'new-defaults', not {priority!r}")
    for name, value in new.items():
        name = _stored_spelling(name, old)
        default = defaults.get(_stored_spelling(name, defaults), _ABSENT) if defaults else _ABSENT
        new_wins = (
            name not in old or priority == "new" or (priority == "new-defaults" and old[name] == default)
        )
        if isinstance(value, Mapping):
            if not isinstance(old.get(name), dict) and (new_wins or old[name] is None):
                old[name] = {}
            if isinstance(old[name], dict):
                update(old[name], value, priority, default if isinstance(default, Mapping) else None)
        elif new_wins:
            old[name] = value
    return old


def update_defaults(new: Mapping[str, Any], config: Settings | None = None) -> None:
    """Add the settings that have no value yet, as a library does when it is imported."""
    update(_global_config if config is None else config, new, priority="old")


def merge(*dicts: Mapping[str, Any]) -> Settings:
    """Combine nested dictionaries into a new one. Later values win."""
    merged: Settings = {}
    for settings in dicts:
        update(merged, settings)
    return merged


def refresh(config: Settings | None = None, *, env: Mapping[str, str] | None = None) -> None:
    """Forget every setting, then read the `SHOAL_*` variables of `env` (by default, the environment).

    `SHOAL_A__B_C=1` sets `a.b-c` to the integer 1. A value that is no Python literal stays text.
    """
    variables = os.environ if env is None else env
    fresh: Settings = {}
    # Sorted, so that SHOAL_A__B refines SHOAL_A in whichever order they were exported.
    for variable in sorted(name for name in variables if name.startswith(_ENVIRONMENT_PREFIX)):
        value = _parse_variable(variables[variable])
        for name in reversed(variable.removeprefix(_ENVIRONMENT_PREFIX).lower().split("__")):
            value = {name.replace("_", "-"): value}
        update(fresh, value)
    target = _global_config if config is None else config
    target.clear()
    target.update(fresh)


def _parse_variable(text: str) -> Any:
    import ast

    try:
        return ast.literal_eval(text)
    except (SyntaxError, TypeError, ValueError):
        return _SHELL_WORDS.get(text.lower(), text)


refresh()
