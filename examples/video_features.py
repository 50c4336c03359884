"""Predict actions early from video: frames through a pretrained CNN, then the nearest prototype.

    pip install ".[video]"
    python examples/video_features.py [--videos FOLDER] [--flow] [--model HUB_NAME_OR_FOLDER]

Videos are named ``FOLDER/<label>/<subject>_<anything>.mp4`` (or .avi, .mov, .mkv, .webm), and the
folds never share a subject. Without a folder, it draws clips of a figure that moves its limbs.
"""

import argparse
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from pathlib import Path

import cv2
import numpy as np
import torch
from transformers import AutoModel, ImageProcessingMixin

from skaction import NearestPrototypeClassifier
from skaction.evaluation import observation_curve
from skaction.io import read_frames

RATIOS = 0.2, 0.4, 0.6, 1.0
SUFFIXES = ".mp4", ".avi", ".mov", ".mkv", ".webm"
#: How far each drawn action swings the left arm, right arm, left leg and right leg, in radians.
SWINGS = {
    "raise left arm": (2.4, 0, 0, 0),
    "raise right arm": (0, 2.4, 0, 0),
    "raise both arms": (2.4, 2.4, 0, 0),
    "kick": (0, 0, 0, 1.2),
}
#: The label, the subject, and the RGB frames as bytes.
Clip = tuple[str, str, Iterable[np.ndarray]]


def read_squares(path: Path, size: int) -> Iterator[np.ndarray]:
    for image, _ in read_frames(path):
        yield cv2.resize(image, (size, size), interpolation=cv2.INTER_AREA)


def read_clips(folder: Path, size: int) -> list[Clip]:
    paths = [path for path in sorted(folder.glob("*/*")) if path.suffix.lower() in SUFFIXES]
    if not paths:
        raise SystemExit(f"{folder} holds no videos named <label>/<subject>_<anything>.mp4.")
    return [(path.parent.name, path.stem.split("_")[0], read_squares(path, size)) for path in paths]


def draw_clips(size: int) -> Iterator[Clip]:
    """Draw each action for six subjects, who differ in colour, place and pace."""
    rng = np.random.default_rng(0)
    for subject in range(6):
        colour, centre = rng.integers(170, 256, 3).tolist(), rng.uniform(0.47, 0.53, 2)
        for label, swings in SWINGS.items():
            frames = []
            for phase in np.linspace(0, np.pi, rng.integers(12, 18)):
                angles = (0.3 + np.sin(phase) * np.array(swings)) * [-1, 1, -1, 1]
                roots = centre + np.array([(0, -0.15), (0, -0.15), (0, 0.1), (0, 0.1)])
                tips = roots + 0.3 * np.c_[np.sin(angles), np.cos(angles)]
                lines = np.stack([[*roots, roots[0] - (0, 0.15)], [*tips, roots[2]]], axis=1)
                frame = np.full((size, size, 3), 40, np.uint8)
                points = list((lines * size).astype(np.int32))
                frames.append(cv2.polylines(frame, points, False, colour, size // 16, cv2.LINE_AA))
            yield label, str(subject), frames


def flow_images(frames: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Show the optical flow into each frame as an image: x, y and speed. The first has none."""
    greys = (cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames)
    first = next(greys)
    for before, after in pairwise(chain([first, first], greys)):
        flow = cv2.calcOpticalFlowFarneback(before, after, None, 0.5, 3, 15, 3, 5, 1.2, 0)
        flow *= 128 / (0.1 * len(first))  # a tenth of the picture a frame fills the range
        image = np.dstack([flow + 128, 2 * np.linalg.norm(flow, axis=2)])
        yield image.clip(0, 255).astype(np.uint8)


class Describer:
    """Turns images into a recording, with the CNN's pooled features as each frame."""

    def __init__(self, model: str) -> None:
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.network = AutoModel.from_pretrained(model).to(self.device).eval()
        settings, _ = ImageProcessingMixin.get_image_processor_dict(model)
        self.mean, self.std = np.array(settings["image_mean"]), np.array(settings["image_std"])

    @torch.no_grad()
    def __call__(self, images: Iterable[np.ndarray]) -> np.ndarray:
        images, features = iter(images), []
        while batch := list(islice(images, 32)):
            pixels = torch.tensor((np.stack(batch) / 255 - self.mean) / self.std)
            pixels = pixels.permute(0, 3, 1, 2).to(self.device, self.network.dtype)
            features.append(self.network(pixels).pooler_output.flatten(1).float().cpu())
        return torch.cat(features).numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--videos", type=Path)
    parser.add_argument("--model", default="microsoft/resnet-18", help="a hub name or a folder")
    parser.add_argument("--flow", action="store_true", help="describe optical flow, not RGB")
    parser.add_argument("--size", type=int, help="of a frame in pixels: 224, or 64 if drawn")
    args = parser.parse_args()
    clips = (
        read_clips(args.videos, args.size or 224) if args.videos else draw_clips(args.size or 64)
    )
    y, subjects, videos = zip(*clips)
    describe = Describer(args.model)
    X = [describe(flow_images(frames) if args.flow else frames) for frames in videos]
    print(f"{len(X)} clips of {len(set(y))} actions, {X[0].shape[1]} features a frame")
    model = NearestPrototypeClassifier(frame_cost="cosine")
    scores = observation_curve(model, X, y, groups=subjects, ratios=RATIOS)
    for ratio, score in zip(RATIOS, scores.mean(axis=1)):
        print(f"{ratio:5.0%} observed: {score:6.1%} right")


if __name__ == "__main__":
    main()
