"""What every reader of annotations returns, and what they have in common."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

#: The label of spans that have none.
UNLABELLED = "action"
Tiers: TypeAlias = str | Sequence[str] | None


class Span(NamedTuple):
    """An annotation, in frames that need not be whole. A point event ends where it starts."""

    file: str
    label: str
    start: float
    end: float
    #: ELAN's tier, BORIS's subject or Label Studio's control.
    tier: str = ""
    #: Whether the label is text even if it is spelt with digits.
    literal: bool = False


class Annotations(NamedTuple):
    """A file of annotations. ``files`` and ``tiers`` may also list some that hold no span."""

    spans: list[Span]
    files: Sequence[str] = ()
    tiers: Sequence[str] = ()
    #: Whether tiers may hold unrelated things, such as speech and gesture, and so must not mix.
    one_tier: bool = False


def need_rate(fps: float | None) -> float:
    """Return the rate, for a format that counts time."""
    if fps is None:
        raise ValueError("it holds times. Pass the recording's frame rate as fps=.")
    return fps


def file_name(path: str) -> str:
    """Return the last part of a path, whichever system it was written on."""
    return re.split(r"[/\\]", path)[-1]


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """Map each path to its file's name, or to itself where two have the same name."""
    names = {path: file_name(path) for path in paths}
    counts = Counter(names.values())
    return {path: name if counts[name] == 1 else path for path, name in names.items()}


def in_tiers(annotations: Annotations, tier: Tiers) -> list[Span]:
    """Return the spans of the tiers that are asked for."""
    used = [*dict.fromkeys(span.tier for span in annotations.spans)]
    if tier is None:
        if annotations.one_tier and len(used) > 1:
            raise ValueError(f"it has the tiers {used}. Choose one, or a list, with tier=.")
        return annotations.spans
    wanted = [tier] if isinstance(tier, str) else tier
    known = [name for name in dict.fromkeys([*used, *annotations.tiers]) if name]
    for name in wanted:
        if name not in known:
            raise ValueError(f"it has no tier {name!r}. Its tiers are {known}.")
    return [span for span in annotations.spans if span.tier in wanted]
