import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

from skaction import NearestPrototypeClassifier
from skaction.evaluation import Evidence, explain, forecast
from skaction.plotting import ExplanationDisplay, ForecastDisplay
from skaction.preprocessing import FillGaps, PoseFeatures, Skeleton

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
KINECT = Skeleton.named("kinect_v1")


def made_up(clip, skeleton=KINECT, matched=None, label="wave"):
    """Joint 7 speaks for the label around frame 10, and joint 2 against it around frame 30."""
    values = np.zeros((len(clip), clip.shape[1] if skeleton is None else len(skeleton.joints)))
    values[9:12, 7], values[29:32, 2] = [1, 2, 1], [-0.5, -1, -0.5]
    path = np.arange(len(clip)) // 2
    return Evidence(label, "clap", values, 1.0, skeleton, [1, 0], [2], matched, path)


def poses(display):
    """Return the bones of each pose that is drawn, as (n_bones, 2, 2)."""
    display.figure_.canvas.draw()
    lines = [each for each in display.top_ax_.collections if hasattr(each, "get_segments")]
    return [np.array([path.vertices for path in each.get_paths()]) for each in lines]


def test_the_telling_moments_show_their_joints_beside_the_matched_pose(gestures):
    clip, prototype = gestures.data[:2]
    why = made_up(clip, matched=prototype)
    display = ExplanationDisplay(evidence=why, recording=clip).plot(n_moments=2, azimuth=0)
    assert display.moments_.tolist() == [10, 30]
    assert_array_equal(display.image_.get_array(), why.evidence.T)
    assert display.image_.get_clim() == (-2, 2)
    for drawn, frame in zip(poses(display), [clip[10], prototype[5], clip[30], prototype[15]]):
        assert_allclose(np.diff(drawn, axis=1), np.diff(frame[KINECT.tree(), :2], axis=1))
    dots = [each for each in display.top_ax_.collections if each.zorder == 4]
    assert [each.get_sizes().argmax() for each in dots] == [7, 2]
    grey = [each.get_facecolors()[:, :3] @ [0.3, 0.59, 0.11] for each in dots]
    assert grey[0][7] + 0.3 < grey[0][0] < grey[1][2] - 0.1


def test_the_prototype_may_come_from_the_training_recordings_or_be_missing(gestures):
    clip = gestures.data[0]
    kept = ExplanationDisplay.from_evidence(made_up(clip, matched=gestures.data[1]), clip)
    given = ExplanationDisplay.from_evidence(made_up(clip), clip, X_train=gestures.data)
    assert_array_equal(poses(given), poses(kept))
    alone = poses(ExplanationDisplay.from_evidence(made_up(clip), clip))
    assert [np.isnan(each).all() for each in alone] == [False, True] * 3
    with pytest.raises(ValueError, match="Is X_train what fit was given"):
        ExplanationDisplay.from_evidence(made_up(clip), clip, X_train=[clip[:3]] * 2)
    with pytest.raises(ValueError, match="Pass the recording that was explained"):
        ExplanationDisplay.from_evidence(made_up(clip), clip[:9])


def test_flat_pixels_with_lost_joints_stand_upright_and_a_lost_frame_is_no_moment(gestures):
    pixels = gestures.data[0][..., :2] * [200, -200] + 300
    pixels[10], pixels[:, 19] = np.nan, np.nan
    flat = pixels.reshape(len(pixels), -1)
    display = ExplanationDisplay.from_evidence(made_up(pixels, matched=flat), flat)
    assert 10 not in display.moments_
    bones = dict(zip(KINECT.tree()[:, 1], poses(display)[0]))
    assert bones[3][1, 1] > bones[15][1, 1] + 200
    assert np.isnan(bones[19]).any()


def test_a_pair_is_two_bodies_with_no_bone_between_them(gestures):
    clip = np.concatenate([gestures.data[0], gestures.data[0] + [2, 0, 0]], axis=1)
    display = ExplanationDisplay.from_evidence(made_up(clip, KINECT.pair(), clip), clip)
    own, matched = poses(display)[:2]
    assert len(own) == 2 * len(KINECT.bones)
    assert matched[..., 1].max() < own[..., 1].min()
    assert "a_left_hand" in [text.get_text() for text in display.ax_.get_yticklabels()]


def test_without_a_skeleton_the_strongest_feature_is_drawn_with_its_match():
    table = pd.DataFrame(np.random.default_rng(0).random((40, 8)), columns=list("abcdefgh"))
    display = ExplanationDisplay.from_evidence(made_up(table, None, table + 1), table)
    own, matched = display.top_ax_.lines
    assert display.top_ax_.get_ylabel() == "h"
    assert_allclose(
        [own.get_ydata(), matched.get_ydata()], [table.h, table.h[np.arange(40) // 2] + 1]
    )
    narrower = ExplanationDisplay.from_evidence(made_up(table, None), table[["a"]])
    assert narrower.top_ax_.get_ylabel() == "feature 7"


@pytest.fixture(scope="module")
def model(gestures):
    steps = FillGaps(), PoseFeatures("kinect_v1"), NearestPrototypeClassifier()
    return make_pipeline(*steps).fit(gestures.data[:8], gestures.target[:8])


def test_a_model_is_explained_and_drawn_in_one_call(gestures, model):
    clip, train = gestures.data[41], gestures.data[:8]
    display = ExplanationDisplay.from_estimator(model, clip, against=3, X_train=train)
    assert_array_equal(display.image_.get_array().T, explain(model, [clip], against=3)[0].evidence)
    assert not np.isnan(poses(display)).any()


def test_a_picture_shows_the_forecast_from_the_frames_so_far(gestures, model):
    clip, names = gestures.data[41], gestures.target_names
    display = ForecastDisplay.from_estimator(model, clip, fps=10, display_labels=names)
    label, confidence, _, left = (each[0] for each in forecast(model, [clip[:13]]))
    assert display.skeleton == KINECT
    texts = [text.get_text() for text in display.plot(picture=12).texts_]
    assert texts == [names[label], f"{confidence:.0%} sure", f"{left / 10:.1f} s left"]


@pytest.mark.parametrize("options", [{}, {"skeleton": None}])
def test_the_animation_saves_as_a_gif_that_plays_in_real_time(gestures, model, tmp_path, options):
    from PIL import Image

    clip = gestures.data[41][::3][:12].copy()
    clip[3], clip[5, 7] = np.nan, np.nan
    display = ForecastDisplay.from_estimator(model, clip, fps=50, **options)
    display.save(tmp_path / "clip.gif", dpi=40)
    assert display.lengths.tolist() == [2, 4, 6, 8, 10, 12]
    with Image.open(tmp_path / "clip.gif") as gif:
        assert (gif.format, gif.n_frames, gif.info["duration"]) == ("GIF", 6, 40)
