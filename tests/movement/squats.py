"""A body of known angles."""

import numpy as np

from skaction.preprocessing import Skeleton

PARTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_COCO = Skeleton.named("coco").subset([f"{s}_{part}" for part in PARTS for s in ("left", "right")])
BODY = Skeleton(_COCO.joints, _COCO.bones, _COCO.root, virtual=_COCO.virtual)  # in 3-D too


def squat(depth=90.0, n_frames=61, lean=0.0, build=1.0, right_depth=None, seed=None):
    """Return 3-D joints with y up. The knees bend by ``depth`` degrees, and straighten again."""
    wave, joints = np.sin(np.linspace(0, np.pi, n_frames)) ** 2, {}

    def bone(degrees, length):
        angle = np.radians(degrees) + 0 * wave
        return length * np.c_[0 * angle, np.cos(angle), np.sin(angle)]

    for side, x, own in ("left", 0.15, depth), ("right", -0.15, right_depth):
        bend = (depth if own is None else own) * wave
        hip = np.tile([x, 0.0, 0], (n_frames, 1))
        knee = hip - bone(-bend / 2, 0.45 * build)
        shoulder = hip + bone(lean, 0.5)
        elbow = shoulder - bone(lean - 20, 0.3 / build)
        places = (
            shoulder,
            elbow,
            elbow - bone(lean - 50, 0.25),
            hip,
            knee,
            knee - bone(bend / 2, 0.4),
        )
        joints |= {f"{side}_{part}": place for part, place in zip(PARTS, places)}
    frames = np.stack([joints[name] for name in BODY.joints], axis=1)
    return frames if seed is None else np.random.default_rng(seed).normal(frames, 0.004)


def correct_squats(count=8):
    rng = np.random.default_rng(0)
    return [
        squat(rng.uniform(85, 95), rng.integers(55, 68), build=rng.uniform(0.9, 1.1), seed=k)
        for k in range(count)
    ]
