"""Finding the files that a path pattern describes."""

import os
import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from skaction.io._arrays import load_array
from skaction.io._holistic import FRAME_SHAPES
from skaction.io._joints import LAST_NUMBER

_PART = re.compile(r"(\{[^{}]*\}|\*\*/|\*|\?)")
_WILDCARDS = {"**/": "(?:[^/]+/)*", "*": "[^/]*", "?": "[^/]"}
_KINDS = {"": "[^/]+", "d": "[0-9]+", "w": r"[^\W_]+"}
#: What stands between a take's name and a frame's number.
_FRAME_WORD = re.compile(r"[\W_]*(frame[\W_]*)?$", re.IGNORECASE)
_SYSTEM = {"__macosx", "thumbs.db", "desktop.ini"}


class Match(NamedTuple):
    """A file, or a folder of one recording's frames."""

    path: str
    fields: dict[str, str]
    folder: bool
    #: The files of a take that is saved as an array for each frame.
    frames: tuple[str, ...] = ()


class PathPattern:
    """A glob with named fields, in any letter case. A field takes as little as it can."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self._shortest = self._compile(longest=False)
        longest = self._compile(longest=True)
        self._longest = None if longest == self._shortest else longest
        self.fields = tuple(self._shortest.groupindex)

    def find(self, root: str) -> tuple[list[Match], list[str], list[str]]:
        """Return the matches below ``root``, the other files, and the hidden entries."""
        matches, others, hidden = [], [], []
        pending = [(root, "", {os.path.realpath(root)})]
        while pending:
            folder, prefix, ancestors = pending.pop()
            for entry in list(os.scandir(folder)):
                name, is_folder = prefix + entry.name, entry.is_dir()
                if entry.name[0] == "." or entry.name.lower() in _SYSTEM:
                    hidden.append(entry.path)
                elif (fields := self._match(name)) is not None and _is_recording(entry):
                    matches.append(Match(entry.path, fields, is_folder))
                elif not is_folder:
                    others.append(entry.path)
                elif (real := os.path.realpath(entry.path)) not in ancestors:  # else a link's loop
                    pending.append((entry.path, f"{name}/", ancestors | {real}))
        return sorted(matches), sorted(others), hidden

    def _match(self, name: str) -> dict[str, str] | None:
        name = unicodedata.normalize("NFC", name)  # macOS stores accents apart from their letters
        if not (match := self._shortest.fullmatch(name)):
            return None
        fields = match.groupdict()
        other = self._longest.fullmatch(name) if self._longest else None
        if other and other.groupdict() != fields:
            raise ValueError(
                f"{name} matches {self.pattern!r} as {fields} and as {other.groupdict()}. "
                "Narrow a field: {subject:d} takes only digits, {subject:w} only letters and "
                "digits."
            )
        return fields

    def _compile(self, *, longest: bool) -> re.Pattern[str]:
        """With ``longest``, a field that shares a name with a later one takes all that it can."""
        pattern = unicodedata.normalize("NFC", self.pattern).replace("\\", "/")
        parts = _PART.split(pattern.removeprefix("./").strip("/"))
        regex, seen = "", set()
        for index, part in enumerate(parts):
            name, _, kind = part[1:-1].partition(":")
            if index % 2 == 0:
                regex += re.escape(part)
            elif part in _WILDCARDS:
                regex += _WILDCARDS[part]
            elif not name.isidentifier() or kind not in _KINDS:
                raise ValueError(
                    f"{part} in the pattern is no field. Write {{label}}, {{subject}} or "
                    "{subject:d}, and * for anything else."
                )
            elif name in seen:
                regex += f"(?P={name})"
            else:
                seen.add(name)
                shared = "{" in "".join(parts[index + 1 :]).partition("/")[0]
                lazy = "" if kind or (longest and shared) else "?"
                regex += f"(?P<{name}>{_KINDS[kind]}{lazy})"
        return re.compile(regex, re.IGNORECASE)


def join_takes(matches: list[Match]) -> list[Match]:
    """Make one match of the numbered ``.npy`` files that have the shape of a single frame."""
    if not matches[0].path.lower().endswith(".npy") or not _is_frame(matches[0].path):
        return matches
    takes = defaultdict(list)
    for match in matches:
        folder, name = os.path.split(match.path)
        numbered = LAST_NUMBER.fullmatch(name) if name.lower().endswith(".npy") else None
        stem = _FRAME_WORD.sub("", os.path.join(folder, numbered[1])) if numbered else match.path
        takes[stem, match.fields.get("label"), match.fields.get("subject")].append(match)
    joined = []
    for (stem, *_), files in takes.items():
        paths = tuple(match.path for match in files)
        if len(paths) > 1 and all(map(_is_frame, paths[:3])):
            joined.append(Match(stem, files[0].fields, False, paths))
        else:
            joined += files
    return joined


def _is_frame(path: str) -> bool:
    with suppress(ValueError, OSError):  # the reader will say what is wrong with it
        return load_array(path).shape in FRAME_SHAPES
    return False


def _is_recording(entry: os.DirEntry[str]) -> bool:
    """Tell a file, or a folder with a file for each frame, from a folder to look into."""
    if not entry.is_dir():
        return True
    names = [name.lower() for name in os.listdir(entry.path)]
    if any(name.endswith(".json") for name in names):
        return True
    arrays = [n for n in os.listdir(entry.path) if n.lower().endswith(".npy") and n[0] != "."]
    return bool(arrays) and all(_is_frame(os.path.join(entry.path, name)) for name in arrays[:3])
