"""The saved form of estimators and streams: declared, plain state under a format number."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, TypeAlias, TypeVar

import numpy as np

from skaction._core._parts import from_plain, to_plain

#: Raise it when any class's ``_saved`` changes its names or meaning, and add to ``_migrations``.
FORMAT = 3

#: An object's attributes by name.
State: TypeAlias = dict[str, Any]
_Class = TypeVar("_Class", bound=type)


def public(module: str) -> Callable[[_Class], _Class]:
    """Save a class under its public name, so that private modules are free to move."""

    def rename(cls: _Class) -> _Class:
        cls.__module__ = module
        return cls

    return rename


class Saved:
    """An object that every later version can open. A subclass adds to its bases' declarations.

    - ``_saved`` names its state, which is plain arrays, containers, parts and public classes.
    - ``_derived`` names what is not saved, such as packed layouts. ``_derive`` builds it from the
      rest, and runs on load where the saved object had any of it.
    - ``_migrations`` maps a format to the function that changes that format's state, in place, into
      the next one's. It must rebind what it changes, and use no default that may be retuned. It is
      given plain data, and the last one may leave parts in it.

    Parameters are saved too, as is whatever a caller or a subclass has put on the object.
    """

    _saved: ClassVar[tuple[str, ...]] = ()
    _derived: ClassVar[tuple[str, ...]] = ()
    _migrations: ClassVar[Mapping[int, Callable[[State], None]]] = {}

    @classmethod
    def _declared(cls, what: str) -> set[str]:
        return {name for base in cls.__mro__ for name in vars(base).get(what, ())}

    def _parameter_names(self) -> Iterable[str]:
        return ()

    def _derive(self) -> None:
        """Build the attributes named in ``_derived``."""

    def _after_migration(self) -> None:
        """Complete an object that was loaded from an older format."""

    def __getstate__(self) -> dict[str, Any]:
        own = self._declared("_saved").union(self._parameter_names())
        known = own | self._declared("_derived")
        return {
            "format": FORMAT,
            "attributes": {key: to_plain(value) for key, value in vars(self).items() if key in own},
            "added": {key: value for key, value in vars(self).items() if key not in known},
            "derive": not self._declared("_derived").isdisjoint(vars(self)),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] > FORMAT:
            raise ValueError(
                f"This {type(self).__name__} was saved in format {state['format']}, but this "
                f"version of skaction reads formats up to {FORMAT}. Upgrade skaction."
            )
        attributes = dict(state["attributes"])
        for version in range(state["format"], FORMAT):
            if version in self._migrations:
                self._migrations[version](attributes)
        vars(self).update({key: from_plain(value) for key, value in attributes.items()})
        vars(self).update(state.get("added", {}))
        if state["format"] < FORMAT:
            self._after_migration()
        if state["derive"]:
            self._derive()


def own_arrays(state: Mapping[str, Any]) -> State:
    """Return a state with copies of its arrays: loaded ones may be read-only, or shared."""
    return {k: np.array(v, order="C") if isinstance(v, np.ndarray) else v for k, v in state.items()}
