import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

from skaction import PrototypeKernelClassifier
from skaction._body import CUT, learn_cleaner
from skaction.datasets import make_gestures
from skaction.preprocessing import Skeleton

KINECT = Skeleton.named("kinect_v1")
DATA = make_gestures(64, n_classes=4, noise=0.003)
TRAIN = DATA.groups % 2 == 1
CLIPS = DATA.data[~TRAIN][:8]


def turned(joints, roll=0.0, pitch=0.0):
    n_dims = joints.shape[-1]
    matrix = Rotation.from_euler("zx", [roll, pitch], degrees=True).as_matrix()
    return joints @ matrix[:n_dims, :n_dims].T


def degrees_apart(one, other):
    """The angle between two bodies' lines from the feet to the head."""
    a, b = (x[:, 3].mean(axis=0) - x[:, [15, 19]].mean(axis=(0, 1)) for x in (one, other))
    return np.degrees(np.arccos(min(a @ b / np.linalg.norm(a) / np.linalg.norm(b), 1)))


def held(pose, rng, n_frames=40):
    return pose + rng.normal(0, 0.003, (n_frames, *pose.shape))


@pytest.fixture(scope="module", params=[2, 3])
def cleaner(request):
    return learn_cleaner(KINECT, [x[..., : request.param] for x in DATA.data[TRAIN]])


@pytest.fixture
def clips(cleaner):
    return [x[..., : len(cleaner.axis_weights)] for x in CLIPS]


def unit(vector):
    return vector / np.linalg.norm(vector)


def naive_look(camera, frame):
    """Return a frame's misfit to the nearest pose, and the vertical that like poses suggest."""
    shape = frame[camera.joints] - frame[camera.joints].mean(axis=0)
    along, across = camera.lines @ shape
    along = unit(along)
    if len(along) == 2:
        axes = np.array([along, [along[1], -along[0]]])
    else:
        ahead = unit(np.cross(along, across))
        axes = np.array([along, ahead, np.cross(along, ahead)])
    poses, verticals = np.split(camera.poses.T.astype(float), [shape.size], axis=1)
    verticals = verticals @ axes
    matches = poses @ unit((shape @ axes.T).ravel())
    scores = matches + 0.1 * verticals[:, camera.up]
    weights = np.exp((scores - scores.max()) / camera.usual)
    return 1 - matches.max() + camera.usual, unit(weights * (weights > np.exp(-6)) @ verticals)


def naive_cost(camera, looks, stretch, vertical):
    misfit = sum(w * (own[stretch][0] + 1 - own[stretch][1] @ vertical) for w, own in looks)
    tilted = vertical[camera.up] < 1
    return misfit * camera.stretch_price ** (stretch > 0) * camera.tilt_price**tilted


def naive_correct(camera, frames):
    """Keep every look, and try every correction on all of them."""
    upright = np.eye(frames.shape[2])[camera.up]
    looks, corrected, cuts = [], [], []
    for t, frame in enumerate(frames):
        if t % 16 == 0:
            own = [naive_look(camera, frame * stretch) for stretch in camera.stretches]
            if own[0][0] <= camera.usual * camera.stretch_price:
                own = own[:1] * len(own)
            looks = [(0.75 * w, past) for w, past in looks] + [
                ((0.25 if t else 1) / own[0][0], own)
            ]
            choices = [(k, upright) for k in range(len(own))]
            choices += [(k, unit(sum(w * x[k][1] for w, x in looks))) for k in range(len(own))]
            choices = [each for each in choices if each[1] @ upright > np.cos(np.radians(46))]
            best = min(choices, key=lambda each: naive_cost(camera, looks, *each))
            if t == 0:
                in_use = best
            elif 1.5 * naive_cost(camera, looks, *best) < naive_cost(camera, looks, *in_use):
                in_use = best
                cuts.append(t)
        up, vertical = (np.append(each, 0)[:3] for each in (upright, in_use[1]))
        matrix = Rotation.align_vectors(up, vertical)[0].as_matrix()[: len(upright), : len(upright)]
        corrected.append(frame * camera.stretches[in_use[0]] @ matrix.T)
    return np.array(corrected), cuts


@pytest.mark.parametrize("seed", range(3))
def test_the_camera_equals_its_slow_twin(cleaner, clips, seed):
    rng, factors = np.random.default_rng(seed), [0.4 + seed, 1, 1][: clips[0].shape[2]]
    moved = [turned(x, *rng.uniform(15, 25, 2) * [1, 2 - len(factors)]) for x in clips[1:3]]
    frames = np.concatenate([clips[0], *moved * 3, *[clips[3] * factors] * 4])
    expected, changes = naive_correct(cleaner.camera, frames)
    cuts = np.zeros(len(frames), np.int8)
    cleaner.camera.correct(None, frames, cuts)
    assert_allclose(frames, expected, atol=2e-3)
    assert np.flatnonzero(cuts).tolist() == changes != []


def test_a_camera_as_in_training_changes_nothing(cleaner, clips):
    for frames in clips:
        assert_array_equal(cleaner.step(None, frames)[1], frames)


@pytest.mark.parametrize("roll", [-24.1, -13.7, 7.3, 16.9, 33.3])
def test_a_camera_rolled_and_tilted_by_any_angle_is_undone(cleaner, clips, roll):
    pitch = 0.83 * roll * (clips[0].shape[2] == 3)
    for frames in clips:
        assert degrees_apart(cleaner.step(None, turned(frames, roll, pitch))[1], frames) < 3


@pytest.mark.parametrize("factor", [9 / 16, 16 / 9, 3.16])
def test_an_image_of_another_shape_is_undone(cleaner, clips, factor):
    frames = clips[0] * [factor, 1, 1][: clips[0].shape[2]]
    assert_allclose(cleaner.step(None, frames)[1], clips[0], atol=0.01)


def test_a_camera_that_is_knocked_is_followed_with_a_cut(cleaner, clips):
    rng, pose = np.random.default_rng(0), clips[0][0] - clips[0][0, 0]
    frames = np.concatenate([held(pose, rng), held(turned(pose, 11.3), rng, 300)])
    _, corrected, cuts = cleaner.step(None, frames)
    assert_array_equal(corrected[:40], frames[:40])
    assert degrees_apart(corrected[-20:], frames[:40]) < 3
    assert 1 <= np.sum(cuts[1:] == CUT) <= 3


def test_somebody_who_lies_down_is_not_stood_up(cleaner, clips):
    frames = turned(clips[0], 71.0)
    assert degrees_apart(cleaner.step(None, frames)[1], clips[0]) > 45


def test_a_tilt_that_is_common_in_training_is_no_fault():
    """So many poses and tilts that the few which the camera keeps cannot show them all."""
    rng = np.random.default_rng(0)
    X = [turned(x, *rng.normal(0, 12, 2)) for x in make_gestures(128, noise=0.003).data]
    cleaner = learn_cleaner(KINECT, X[:96])
    assert np.mean([(cleaner.step(None, x)[1] != x).any() for x in X[96:]]) < 0.1


@pytest.mark.parametrize(("n_dims", "axis"), [(2, "roll"), (3, "roll"), (3, "pitch")])
def test_a_lean_stronger_than_in_training_is_still_a_lean(n_dims, axis):
    rng, people = np.random.default_rng(0), [x[0] for x in make_gestures(24, noise=0).data]

    def leaning(pose, degrees):
        return held(turned(pose, **{axis: degrees})[:, :n_dims], rng, 20)

    X = [leaning(p, a) for p in people[:16] for a in (rng.normal(0, 1.5), rng.uniform(12, 18))]
    model = PrototypeKernelClassifier(KINECT).fit(X, ["upright", "lean"] * 16)
    queries = [leaning(pose, degrees) for pose in people[16:] for degrees in (21.7, 30, 38.2)]
    assert set(model.predict(queries)) == {"lean"}
