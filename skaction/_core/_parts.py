"""Fitted parts: small typed classes, and the one way between them and plain saved data."""

import dataclasses
from collections.abc import Callable
from typing import TypeVar

import numpy as np

_Class = TypeVar("_Class", bound=type)
#: The key under which a part's plain form holds its name.
_TAG = "__part__"
_CLASSES: dict[str, type] = {}
_NAMES: dict[type, str] = {}


def part(name: str) -> Callable[[_Class], _Class]:
    """Let a dataclass or named tuple be saved as plain data, under a name that never changes.

    Its fields are saved, and its constructor takes them back. What depends on the processor, such
    as a packed layout, belongs in a ``functools.cached_property``, which is not saved.
    """

    def register(cls: _Class) -> _Class:
        if name in _CLASSES and _CLASSES[name].__module__ != cls.__module__:
            raise TypeError(f"Two parts are called {name!r}.")
        _CLASSES[name], _NAMES[cls] = cls, name
        return cls

    return register


def to_plain(value: object) -> object:
    """Return a value with each part in it replaced by a dict of its name and its fields."""
    if type(value) not in _NAMES:
        return _map_items(to_plain, value)
    if dataclasses.is_dataclass(value):
        fields = [field.name for field in dataclasses.fields(value) if field.init]
    else:
        fields = value._fields  # type: ignore[attr-defined]
    return {_TAG: _NAMES[type(value)]} | {name: to_plain(getattr(value, name)) for name in fields}


def from_plain(value: object) -> object:
    """Undo :func:`to_plain`. Only a registered part can be built, so loading runs no other code."""
    if type(value) is not dict or _TAG not in value:
        return _map_items(from_plain, value)
    fields = {name: _own(from_plain(item)) for name, item in value.items() if name != _TAG}
    return _CLASSES[value[_TAG]](**fields)


def _own(value: object) -> object:
    """Copy arrays: loaded ones may be read-only or shared, and kernels are compiled for neither."""
    return np.array(value, order="C") if isinstance(value, np.ndarray) else _map_items(_own, value)


def _map_items(change: Callable[[object], object], value: object) -> object:
    """Change each item of a plain container, and leave anything else as it is."""
    if type(value) is dict:
        return {key: change(item) for key, item in value.items()}
    if type(value) is list or type(value) is tuple:
        return type(value)(change(item) for item in value)
    return value
