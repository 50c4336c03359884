"""How alike two labels are, by Wu-Palmer similarity in the WordNet extract."""

import re
import shutil
import tempfile
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from skaction._body import plain_label
from skaction._core import Array, check_choice, check_number
from skaction._scenes._entity import KINDS

if TYPE_CHECKING:
    from nltk.corpus.reader.wordnet import Synset, WordNetCorpusReader

Similarity: TypeAlias = Callable[[str, str], float]

_ROOT = "entity.n.01"  # where the index points for a sense that the extract leaves out
#: An object's first sense stands if it is of these; otherwise its first among ``_THINGS`` does.
_CREATURES = {"noun.animal", "noun.person", "noun.body", "noun.Tops"}
_THINGS = {"noun.artifact", "noun.food"}
#: Detectors' labels that are no lemma, or whose usual sense no rule finds.
_ALIASES = {
    "medicine_box": "pillbox.n.02",
    "plate": "plate.n.04",
    "cake": "cake.n.03",
    "toilet": "toilet.n.02",
    "paper": "sheet.n.02",
    "hammer": "hammer.n.02",
    "bat": "bat.n.05",
    "mouse": "mouse.n.04",
    "tv": "television_receiver.n.01",
    "tvmonitor": "television_receiver.n.01",
    "monitor": "monitor.n.04",
    "keyboard": "computer_keyboard.n.01",
    "potted_plant": "houseplant.n.01",
    "kite": "kite.n.03",
}
_LOCK = threading.RLock()  # NLTK's reader seeks in a shared stream


def find_synset(label: str, *, kind: str = "object") -> str | None:
    """Return the name of the WordNet sense that a label is taken in, or ``None`` if it has none.

    Letter case, separators and left or right do not matter. An object is an artifact or a food if
    it can be, unless it is first of all a creature or a part of one. A joint is a body part. A
    compound that WordNet lacks is taken as its last word.

    Parameters
    ----------
    label : str
        An entity's label.
    kind : {"object", "joint"}, default="object"
        The kind of entity.

    Returns
    -------
    str or None
        Such as ``"cup.n.01"``.

    See Also
    --------
    label_similarity : Compares two labels by their senses.

    Examples
    --------
    >>> from skaction.graphs import find_synset
    >>> find_synset("plate"), find_synset("Microwave"), find_synset("left_hand", kind="joint")
    ('plate.n.04', 'microwave.n.02', 'hand.n.01')
    """
    with _LOCK:
        synset = _choose_sense(label, check_choice(kind, "kind", KINDS))
    return None if synset is None else synset.name()


def label_similarity(
    one: str, other: str, *, kind: str = "object", synsets: Mapping[str, str] | None = None
) -> float:
    """Return the Wu-Palmer similarity of two labels, from 0 to 1.

    Equal labels score 1. A label that WordNet lacks scores 0 against any other, and is reported
    once by a warning.

    Parameters
    ----------
    one, other : str
        Two entities' labels.
    kind : {"object", "joint"}, default="object"
        The kind of entity.
    synsets : mapping of str to str, optional
        The sense to take a label in, such as ``{"puck": "remote_control.n.01"}``.

    Returns
    -------
    float
        Higher is more alike.

    See Also
    --------
    find_synset : Tells which sense a label is taken in.

    Examples
    --------
    >>> from skaction.graphs import label_similarity
    >>> label_similarity("cup", "mug") > label_similarity("cup", "book")
    True
    """
    check_choice(kind, "kind", KINDS)
    return 1 - dissimilarities([(kind, one)], [(kind, other)], synsets).item()


def dissimilarities(
    rows: Sequence[Sequence[str]],
    columns: Sequence[Sequence[str]],
    synsets: Mapping[str, str] | None = None,
    similarity: Similarity | None = None,
) -> Array:
    """Return one minus the similarity of each (kind, label) of ``rows`` to each of ``columns``."""
    if similarity is None:
        given = synsets or {}
        ones, others = (
            [_meaning(label, kind, given.get(label)) for kind, label in labels]
            for labels in (rows, columns)
        )
        return 1 - np.array([[_wu_palmer(one, other) for other in others] for one in ones])
    table = np.ones((len(rows), len(columns)))
    for i, (_, one) in enumerate(rows):
        for j, (_, other) in enumerate(columns):
            if one != other:
                name = f"similarity({one!r}, {other!r})"
                table[i, j] = check_number(similarity(one, other), name, low=0, high=1)
    return 1 - table


def check_semantics(synsets: object, similarity: object) -> None:
    """Refuse options that do not say how to compare labels."""
    if similarity is not None and not callable(similarity):
        raise ValueError(f"similarity must be a function of two labels, but it is {similarity!r}.")
    if similarity is not None and synsets:
        raise ValueError("synsets are for WordNet, which similarity replaces. Give only one.")
    if not isinstance(synsets, Mapping | None):
        raise ValueError(f"synsets must map labels to names like 'cup.n.01', but is {synsets!r}.")
    for label, name in (synsets or {}).items():
        _meaning(label, "object", name)


@cache
def _reader() -> "WordNetCorpusReader":
    import nltk.data
    from nltk.corpus.reader import WordNetCorpusReader

    class NounReader(WordNetCorpusReader):
        def map_wn(self, version: str = "wordnet") -> None:
            """Map to no other version, which NLTK would have to download."""

    # NLTK reads only files that no other account can write, in the folders of its path. An install
    # may be shared, so it gets a private copy, from which it reads at once all that it will need.
    with tempfile.TemporaryDirectory() as folder:
        private = Path(shutil.copy(Path(__file__).parent / "data" / "nouns.zip", folder))
        private.chmod(0o600)
        nltk.data.path.append(folder)
        try:
            root = nltk.data.ZipFilePathPointer(str(private), "nouns/")
            reader = NounReader(root, omw_reader=False)  # None would warn of missing languages
            reader.get_version()
            reader.synset(_ROOT)
        finally:
            nltk.data.path.remove(folder)
    return reader


@cache  # unbounded, so that an unknown label is reported once
def _meaning(label: str, kind: str, given: str | None) -> tuple[str, bool]:
    """Return a synset's name and ``True``, or the label itself and ``False``."""
    if given is not None:
        return _check_synset(label, given), True
    if name := find_synset(label, kind=kind):
        return name, True
    warnings.warn(
        f"WordNet has no {kind} called {label!r}, so that label matches only itself. To relate it "
        f"to others, name its sense, as in synsets={{{label!r}: 'cup.n.01'}}.",
        stacklevel=2,
    )
    return label.casefold(), False


def _check_synset(label: str, name: str) -> str:
    from nltk.corpus.reader import WordNetError

    try:
        with _LOCK:
            found = _reader().synset(name).name()
    except (WordNetError, ValueError, AttributeError):
        found = _ROOT
    if found == _ROOT:
        raise ValueError(
            f"synsets maps {label!r} to {name!r}, which is not among WordNet's nouns for things. "
            "Give a name like 'cup.n.01', or pass your own similarity."
        )
    return found


@lru_cache(maxsize=2**17)
def _wu_palmer(one: tuple[str, bool], other: tuple[str, bool]) -> float:
    if one == other:  # NLTK scores some synsets below 1 against themselves
        return 1.0
    if not (one[1] and other[1]):
        return 0.0
    with _LOCK:
        # In order, as NLTK's score can depend on which of the two comes first.
        first, second = (_reader().synset(name) for name, _ in sorted([one, other]))
        return first.wup_similarity(second)


def _choose_sense(label: str, kind: str) -> "Synset | None":
    if re.search(r"\d", label):  # class_3 and class_4 are different things
        return None
    words = plain_label(label).split("_")
    forms = ["_".join(words), "-".join(words), "".join(words)]
    # A joint may be named by any of its words, as hip_center is.
    for form in forms + (words if kind == "joint" else words[-1:]):
        if kind == "object" and (alias := _ALIASES.get(_reader().morphy(form, "n") or form)):
            return _reader().synset(alias)
        every = _reader().synsets(form, "n")
        senses = [sense for sense in every if sense.name() != _ROOT]
        if kind == "joint":
            senses = [sense for sense in senses if sense.lexname() == "noun.body"]
        elif senses and (senses[0] != every[0] or senses[0].lexname() not in _CREATURES):
            senses.sort(key=lambda sense: sense.lexname() not in _THINGS)
        if senses:
            return senses[0]
    return None
