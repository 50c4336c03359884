"""Train a small frame encoder through open-ended soft-DTW, and see what it does to early accuracy.

    python examples/train_encoder.py [folder with UTD-MHAD]

Odd subjects train and even subjects test. Without a folder, it uses generated gestures.
"""

import argparse
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from skaction import NearestPrototypeClassifier
from skaction.datasets import load_utd_mhad, make_gestures
from skaction.evaluation import truncate
from skaction.preprocessing import PoseFeatures
from skaction.torch import SoftDTWLoss

RATIOS = 0.2, 0.4, 0.6, 1.0
N_QUERIES = 16
TEMPERATURE = 0.01  # chosen on the training subjects


class Encoder(torch.nn.Module):
    """Maps each frame on its own to a unit vector, so a prefix never sees the future."""

    def __init__(self, frames: torch.Tensor) -> None:
        super().__init__()
        self.mean, self.scale = frames.mean(dim=0), frames.var(dim=0).mean().sqrt()
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(frames.shape[1], 128),
            torch.nn.GELU(),
            torch.nn.Linear(128, 32),
        )

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        frames = (frames - self.mean) / self.scale
        return torch.nn.functional.normalize(self.layers(frames), dim=-1)


def train(encoder: Encoder, clips: Sequence[torch.Tensor], y: np.ndarray, n_steps: int) -> None:
    """Make each prefix cost less against a clip of its own class than against one of each other.

    The cost alone would be least for an encoder that maps all frames to one point.
    """
    rng = np.random.default_rng(0)
    classes, codes = np.unique(y, return_inverse=True)
    pair_costs = SoftDTWLoss(metric="oe_soft_dtw", steps="asymmetric", gamma=0.1, reduction="none")
    optimiser = torch.optim.AdamW(encoder.parameters(), lr=3e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, n_steps)
    # Every query meets every reference.
    q, r = torch.cartesian_prod(torch.arange(N_QUERIES), torch.arange(len(classes))).T
    for _ in range(n_steps):
        examples = [rng.choice(np.flatnonzero(codes == code)) for code in range(len(classes))]
        asked = rng.choice(np.setdiff1d(np.arange(len(clips)), examples), N_QUERIES)
        prefixes = [clips[k][: 1 + int(rng.uniform(0.1, 0.7) * len(clips[k]))] for k in asked]
        sides = prefixes, [clips[k] for k in examples]
        queries, references = (encoder(pad_sequence(side, batch_first=True)) for side in sides)
        n, m = (torch.tensor([len(clip) for clip in side]) for side in sides)
        costs = pair_costs(queries[q], references[r], n[q], m[r]).view(N_QUERIES, -1)
        loss = torch.nn.functional.cross_entropy(-costs / TEMPERATURE, torch.tensor(codes[asked]))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()


@torch.no_grad()
def report(
    name: str, encoder: torch.nn.Module, clips: list, y: np.ndarray, fit: np.ndarray
) -> None:
    """Print the nearest prototype's accuracy on the encoded clips that are not in ``fit``."""
    X = np.fromiter((encoder(clip).numpy() for clip in clips), dtype=object)
    model = NearestPrototypeClassifier().fit(X[fit], y[fit])
    scores = [model.score(truncate(X[~fit], ratio), y[~fit]) for ratio in RATIOS]
    print(f"{name:18}" + "".join(f"{100 * score:7.1f}" for score in scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?")
    parser.add_argument("--seed", type=int, default=0, help="of the encoder's first weights")
    args = parser.parse_args()
    data = load_utd_mhad(args.folder) if args.folder else make_gestures(96, noise=0.05)
    fit = data.groups % 2 == 1
    features = PoseFeatures(skeleton=data.skeleton).fit(data.data[fit]).transform(data.data)
    clips = [torch.tensor(clip, dtype=torch.float32) for clip in features]
    training = [clip for clip, keep in zip(clips, fit) if keep]

    torch.manual_seed(args.seed)
    encoder = Encoder(torch.cat(training))
    print(f"{'Accuracy (%) at':18}" + "".join(f"{ratio:7.0%}" for ratio in RATIOS))
    report("pose features", torch.nn.Identity(), clips, data.target, fit)
    report("encoder, before", encoder, clips, data.target, fit)
    train(encoder, training, data.target[fit], n_steps=400 if args.folder else 40)
    report("encoder, after", encoder, clips, data.target, fit)


if __name__ == "__main__":
    main()
