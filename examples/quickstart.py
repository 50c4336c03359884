"""Print cross-subject accuracy by the share of each recording that has been seen.

python examples/quickstart.py                                    generated gestures
python examples/quickstart.py FOLDER                             the public sets in FOLDER
python examples/quickstart.py FOLDER --pattern "{label}/{subject}_*.csv"    your own files
"""

import argparse
from contextlib import suppress

from sklearn.pipeline import make_pipeline
from sklearn.utils import Bunch

from skaction import PrototypeKernelClassifier, datasets
from skaction.evaluation import observation_curve
from skaction.io import load_folder
from skaction.preprocessing import FillGaps

RATIOS = (0.1, 0.2, 0.4, 0.6, 0.8, 1.0)
PUBLIC_SETS = {
    "UTD-MHAD": datasets.load_utd_mhad,
    "MSR Daily Activity": datasets.load_msr_daily_activity,
    "UTKinect": datasets.load_utkinect,
}


def report(name: str, data: Bunch) -> None:
    model = make_pipeline(FillGaps(), PrototypeKernelClassifier(data.skeleton, n_jobs=-1))
    scores = observation_curve(model, data.data, data.target, groups=data.groups, ratios=RATIOS)
    print(f"{name}: {len(data.data)} recordings, {scores.shape[1]} folds\nobserved  accuracy")
    for ratio, row in zip(RATIOS, scores):
        print(f"{ratio:8.0%}  {row.mean():6.1%} ± {row.std():.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", nargs="?", help="real data; generated gestures without it")
    parser.add_argument("--pattern", help="where your files' paths hold the label and subject")
    parser.add_argument("--fps", type=float, help="bring your files to this frame rate")
    arguments = parser.parse_args()
    if arguments.folder is None:
        hard = datasets.make_gestures(160, n_classes=10, noise=0.03, style=0.8)
        return report("Generated gestures", hard)
    if arguments.pattern:
        data = load_folder(arguments.folder, arguments.pattern, fps=arguments.fps)
        return report(arguments.folder, data)
    found = {}
    for name, load in PUBLIC_SETS.items():
        with suppress(FileNotFoundError):
            found[name] = load(arguments.folder)
    if not found:
        parser.error(
            f"{arguments.folder} holds none of {', '.join(PUBLIC_SETS)}. For your own files, "
            "give --pattern."
        )
    for name, data in found.items():
        report(name, data)


if __name__ == "__main__":
    main()
