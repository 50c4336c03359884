"""From a wrist sensor's tables, with a column of labels, to the falls in a new table.

    python examples/falls.py [FOLDER]

The folder holds CSV files with a time, the sensor's columns, and a column ``label`` that is empty
or "none" while nothing happens. The last file is searched, and the others teach. Without a folder,
the example writes one of generated people.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from skaction import ActionDetector
from skaction.io import read_recording

RATE = 50


def main(folder: Path) -> None:
    *known, new = (read_recording(path, background="none") for path in sorted(folder.glob("*.csv")))
    detector = ActionDetector().fit(
        [each.data for each in known], [each.segments for each in known]
    )
    for found in detector.predict([new.data])[0]:
        start, end = found.start / new.fps, found.end / new.fps
        print(f"{found.label} from {start:.1f} to {end:.1f} s, confidence {found.confidence:.2f}")
    print(
        f"Segment F1 against the table's own labels: {detector.score([new.data], [new.segments])}"
    )


def write_tables(folder: Path) -> None:
    """Each person walks, claps and falls. A clap is as sharp as a fall, but they stay upright."""
    rng, t = np.random.default_rng(0), np.arange(3 * RATE) / RATE
    impact, lying = np.exp(-(((t - 1) / 0.05) ** 2)), np.clip(2 * t - 1, 0, 1)
    accelerations = {  # in g: along the arm, and across it
        "walk": np.c_[1 + 0.3 * np.sin(12 * t), 0.2 * np.cos(6 * t)],
        "clap": np.c_[1 + 0 * t, 3 * impact],
        "fall": np.c_[1 - lying + 3 * impact, lying],
    }
    for person in "ann", "bob", "cat", "dan":
        doing = rng.permutation(["walk"] * 8 + ["clap"] * 3 + ["fall"] * 3)
        frames = np.concatenate([accelerations[each] * rng.uniform(0.85, 1.15) for each in doing])
        table = pd.DataFrame(rng.normal(frames, 0.05), columns=["acc_x", "acc_y"])
        table["label"] = np.where(doing == "fall", "fall", "none").repeat(len(t))
        table.insert(0, "time", np.arange(len(table)) / RATE)
        table.to_csv(folder / f"{person}.csv", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    if given := parser.parse_args().folder:
        main(given)
    else:
        with tempfile.TemporaryDirectory() as generated:
            write_tables(Path(generated))
            main(Path(generated))
