"""Make the extract of WordNet 3.0 that ships in skaction/_scenes/data.

    apt-get install wordnet-base
    python examples/wordnet/make_extract.py /usr/share/wordnet skaction/_scenes/data

The extract is a WordNet database that NLTK reads. It holds the nouns for things, their hypernyms,
and no glosses. A sense that is left out keeps its place in the index and points to the root, so
that names such as ``plate.n.04`` mean what they mean in the whole of WordNet.
"""

import argparse
import zipfile
from pathlib import Path
from typing import NamedTuple

# Numbers of lexicographer files, as in lexnames(5WN).
WHOLE = {3: "Tops", 6: "artifact", 8: "body", 13: "food", 17: "object"}
#: Of these, only the senses of single words are kept: the rest are mostly species and compounds.
SINGLE_WORDS = {5: "animal", 20: "plant", 27: "substance"}
#: Of these, only the senses of words that occur in WordNet's tagged corpus are kept.
COMMON = {10: "communication", 18: "person", 21: "possession"}
LEXNAMES = WHOLE | SINGLE_WORDS | COMMON


class Synset(NamedTuple):
    lexfile: int
    word: str
    hypernyms: list[str]
    is_instance: bool


def read_synsets(lines: list[str]) -> dict[str, Synset]:
    synsets = {}
    for line in lines:
        fields = line.partition("|")[0].split()
        pointers = fields[5 + 2 * int(fields[3], 16) :]
        hypernyms = [to for sign, to in zip(pointers[::4], pointers[1::4]) if sign == "@"]
        synsets[fields[0]] = Synset(int(fields[1]), fields[4], hypernyms, "@i" in pointers[::4])
    return synsets


def choose(synsets: dict[str, Synset], index: dict[str, list[str]], common: set[str]) -> list[str]:
    """Return the offsets of the synsets to keep, the root first."""
    waiting = [
        offset
        for word, offsets in index.items()
        for offset in offsets
        if not (synset := synsets[offset]).is_instance
        and (
            synset.lexfile in WHOLE
            or (synset.lexfile in SINGLE_WORDS and synset.word.isalpha() and synset.word.islower())
            or (synset.lexfile in COMMON and word in common)
        )
    ]
    kept = set()
    while waiting:
        if (offset := waiting.pop()) not in kept:
            kept.add(offset)
            waiting += synsets[offset].hypernyms
    return sorted(kept)


def data_line(offset: str, synset: Synset, moved: dict[str, str]) -> str:
    pointers = "".join(f" @ {moved.get(to, to)} n 0000" for to in synset.hypernyms)
    head = f"{moved.get(offset, offset)} {synset.lexfile:02d} n 01 {synset.word} 0"
    return f"{head} {len(synset.hypernyms):03d}{pointers} |\n"


def main(source: Path, target: Path) -> None:
    data = (source / "data.noun").read_text().splitlines(keepends=True)
    notice = [line for line in data if line.startswith(" ")]
    header = "".join(notice)
    synsets = read_synsets(data[len(notice) :])
    rows = [
        line.split() for line in (source / "index.noun").read_text().splitlines()[len(notice) :]
    ]
    index = {row[0]: row[-int(row[2]) :] for row in rows}
    common = {row[0] for row in rows if int(row[-int(row[2]) - 1])}
    kept = choose(synsets, index, common)

    moved, position = {}, len(header)  # an offset is its line's position in the file
    for offset in kept:
        moved[offset] = f"{position:08d}"
        position += len(data_line(offset, synsets[offset], {}))
    index_lines = {
        word: f"{word} n {len(offsets)} 0 {len(offsets)} 0 "
        + " ".join(moved.get(offset, moved[kept[0]]) for offset in offsets)
        for word, offsets in index.items()
        if any(offset in moved for offset in offsets)
    }
    plurals = [line.split() for line in (source / "noun.exc").read_text().splitlines()]
    files = {
        name: header if name.startswith("data") else ""  # NLTK opens them all
        for part in ("adj", "adv", "verb")
        for name in (f"data.{part}", f"index.{part}", f"{part}.exc")
    } | {
        "data.noun": header + "".join(data_line(key, synsets[key], moved) for key in kept),
        "index.noun": header + "".join(f"{line}\n" for line in index_lines.values()),
        "noun.exc": "".join(" ".join(row) + "\n" for row in plurals if row[1] in index_lines),
        "lexnames": "".join(f"{n:02d} noun.{LEXNAMES.get(n, 'other')} 1\n" for n in range(45)),
    }
    with zipfile.ZipFile(target / "nouns.zip", "w") as archive:
        for name, text in files.items():  # a bare ZipInfo has a fixed date, so runs are identical
            archive.writestr(zipfile.ZipInfo(f"nouns/{name}"), text, zipfile.ZIP_DEFLATED, 9)
    licence = "".join(line.strip().lstrip("0123456789").strip() + "\n" for line in notice)
    (target / "WORDNET_LICENSE").write_text(licence)
    print(f"{len(kept):,} synsets and {len(index_lines):,} words")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", type=Path, help="the folder that holds WordNet's data.noun")
    parser.add_argument("target", type=Path, help="the folder to write to")
    main(**vars(parser.parse_args()))
