"""What the name of a joint or a thing says: its words, and its side."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from skaction._core import Array

_SIDES = {"left": "left", "l": "left", "right": "right", "r": "right"}
_WORD_STARTS = re.compile(r"(?<=[A-Za-z])(?=[A-Z][a-z])|(?<=[a-z])(?=[LR](?![A-Za-z]))")
_INITIAL = re.compile(
    r"[LR][A-Z]|[LRlr](hip|knee|ankle|foot|toe|heel|hand|wrist|elbow|shoulder|arm|leg|femur|tibia"
    r"|humerus|radius|clavicle|thumb|finger|eye|ear|thigh|shin|collar)"
)
_GLUED_SIDE = re.compile(r"(.*)(left|right)(.*)")


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", _WORD_STARTS.sub(" ", name).casefold())


@lru_cache(maxsize=4096)
def plain_label(label: str) -> str:
    """Return a label's words in lower case, without side or number: ``LeftHand_2`` is ``hand``."""
    return "_".join(w for w in _words(label) if w not in _SIDES and not w.isdigit()) or label


@lru_cache(maxsize=4096)
def split_side(name: str, *, initial: bool = False) -> tuple[str, str]:
    """Return a joint's side (``"left"``, ``"right"`` or ``""``) and the rest of its letters.

    ``HipLeft``, ``LHip``, ``hip_l`` and ``LEFTHIP`` all give ``("left", "hip")``. With ``initial``
    so do ``lhip`` and ``LHIP``; but ``ROOT`` then has a side too, which only a twin can confirm.
    """
    words = _words(name)
    letters = "".join(words)
    if glued := _GLUED_SIDE.fullmatch(letters):
        return glued[2], glued[1] + glued[3]
    for index, word in enumerate(words):
        if word in _SIDES and len(words) > 1:
            return _SIDES[word], "".join(words[:index] + words[index + 1 :])
    if initial and _INITIAL.match(name):
        return _SIDES[letters[0]], letters[1:]
    return "", letters


def name_key(name: str) -> str:
    """Return what ``LEFT_HAND``, ``HandLeft``, ``LHand`` and ``left hand`` have in common."""
    return "".join(split_side(name))


def find_twins(names: Sequence[str]) -> tuple[Array, list[int]]:
    """Return the index of each name's twin on the other side, or its own; and the left ones."""
    index = {split_side(name, initial=True): k for k, name in enumerate(names)}
    twins, lefts = np.arange(len(names)), []
    for (side, rest), left in index.items():
        if side == "left" and (right := index.get(("right", rest))) is not None:
            twins[left], twins[right] = right, left
            lefts.append(left)
    return twins, lefts


def find_partners(names: Sequence[str]) -> Array:
    """Return the index of each name's counterpart in the other person of a pair, or its own."""
    index, other = {name: k for k, name in enumerate(names)}, {"a_": "b_", "b_": "a_"}
    found = [index.get(other.get(name[:2], name[:2]) + name[2:], k) for k, name in enumerate(names)]
    return np.array(found)
