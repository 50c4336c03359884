import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation
from sklearn import config_context
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from skaction import HoPTransformer
from skaction._body._skeleton import LAYOUTS
from skaction.preprocessing import (
    FillGaps,
    FrameUnion,
    PerFrame,
    PoseFeatures,
    RemoveMeanPose,
    Skeleton,
)
from skaction.preprocessing._pose import FEATURES

ARM = Skeleton(
    ["hand", "shoulder", "elbow"], [("shoulder", "elbow"), ("elbow", "hand")], "shoulder"
)
CAUSAL = {
    "gaps": FillGaps(),
    "no layout": PoseFeatures(),
    "pose": PoseFeatures("kinect_v1"),
    "every feature": PoseFeatures("kinect_v1", features=FEATURES, rescale="body", orient=True),
    "per frame": PerFrame(StandardScaler(copy=False)),
    "union": FrameUnion(
        [("a", make_pipeline(FillGaps(), PoseFeatures("kinect_v1"))), ("b", "passthrough")],
        transformer_weights={"b": 0.5},
    ),
}


@pytest.mark.parametrize("name", CAUSAL)
@given(cuts=st.sets(st.integers(1, 35), max_size=6))
def test_any_chunking_gives_the_bits_of_transform_and_changes_no_input(gestures, name, cuts):
    transformer = clone(CAUSAL[name]).fit(gestures.data[:3])
    frames = gestures.data[4].copy()
    if name == "gaps":
        frames[np.random.default_rng(0).random(frames.shape) < 0.5] = np.nan
    frames.flags.writeable = False
    state, outputs = None, []
    for chunk in np.split(frames, sorted(cuts)):
        transformer.step(state, chunk)  # a step that is thrown away must leave the state alone
        state, output = transformer.step(state, chunk)
        outputs.append(output)
    assert_array_equal(np.concatenate(outputs), transformer.transform([frames])[0])


@pytest.mark.parametrize("transformer", [*CAUSAL.values(), RemoveMeanPose()])
def test_flat_frames_give_what_shaped_frames_give_in_an_object_array(gestures, transformer):
    shaped = [frames[:30] for frames in gestures.data[:3]]
    one = clone(transformer).fit_transform(shaped)
    other = clone(transformer).fit_transform([frames.reshape(30, -1) for frames in shaped])
    assert (one.dtype, one.shape) == (object, (3,))
    assert_array_equal(one[1].reshape(30, -1), other[1])


def test_default_pose_features_equal_their_literal_definition():
    frames = np.random.default_rng(0).normal(size=(13, 3, 3))
    features = PoseFeatures(ARM, mend=False).fit([frames])
    hand, shoulder, elbow = frames.transpose(1, 0, 2)
    upper, fore = (
        bone / (norm := np.linalg.norm(bone, axis=1, keepdims=True)) * np.median(norm)
        for bone in (elbow - shoulder, hand - elbow)
    )
    body = np.hstack([upper + fore, 0 * upper, upper])
    for t in range(1, 13):
        body[t] = (body[t] + body[t - 1]) / 2
    motion = [3 * (body[t] - body[max(t - 4, 0)]) for t in range(13)]
    assert_allclose(features.transform([frames])[0], np.hstack([body, motion]), atol=1e-12)


def test_angles_travel_and_camera_features_have_their_values():
    bent = np.array([[1.0, 1], [0, 0], [1, 0]])
    frames = np.array([bent, bent + np.array([3, 4])])
    wanted = ["angles", "travelled", "root_motion", "camera"]
    features = PoseFeatures(ARM, features=wanted, smoothing=0, joints=["hand"], mend=False).fit(
        [frames]
    )
    found = dict(zip(features.get_feature_names_out(), features.transform([frames])[0][1]))
    assert found == pytest.approx(
        {
            "angles_elbow_hand": np.pi / 2,
            "travelled_hand": 5,
            "root_motion_x": 9,
            "root_motion_y": 12,
            "camera_hand_x": 4,
            "camera_hand_y": 5,
        }
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_features_ignore_where_and_how_large_a_person_is_in_every_layout(layout):
    skeleton = Skeleton.named(layout)
    frames = np.random.default_rng(1).normal(size=(9, len(skeleton.joints), skeleton.dims[-1]))
    features = PoseFeatures(layout).fit([frames])
    near, far = features.transform([frames, frames * 0.4 + 7])
    assert_allclose(near, far, atol=1e-10)
    assert near.shape == (9, len(features.get_feature_names_out()))


def test_orient_undoes_a_turn_about_the_vertical(gestures):
    frames = gestures.data[0]
    turned = frames @ Rotation.from_euler("y", 70, degrees=True).as_matrix()
    features = PoseFeatures("kinect_v1", orient=True).fit([frames])
    assert_allclose(*features.transform([frames, turned]), atol=1e-10)


def test_the_upper_body_has_no_legs(gestures):
    features = PoseFeatures("kinect_v1", joints="upper_body").fit(gestures.data[:1])
    names = features.get_feature_names_out()
    assert len(names) == 2 * 12 * 3
    assert "positions_hip_center_x" in names


@pytest.mark.parametrize("rescale", ["bones", "body"])
def test_a_collapsed_skeleton_gives_no_nan(rescale):
    features = PoseFeatures("kinect_v1", features=FEATURES, rescale=rescale, orient=True)
    assert not features.fit_transform([np.zeros((5, 20, 3))])[0].any()


@pytest.mark.parametrize(
    ("options", "shape", "message"),
    [
        ({"skeleton": "coco"}, (17, 3), "17 joints of 2 coordinates.*from_keypoints"),
        ({"skeleton": "kinect_v1"}, (30, 2), r"X\[0\] has frames of shape \(30, 2\)"),
        ({"skeleton": "kinect"}, (20, 3), "skeleton='kinect' is unknown"),
        ({"features": ["angles"]}, (20, 3), "need a layout"),
        ({"features": "motion"}, (20, 3), "must list some of"),
        ({"skeleton": ARM, "joints": ["foot"]}, (3, 3), "joints='foot' is unknown"),
        ({"skeleton": ARM, "orient": True}, (3, 3), "left_hip and right_hip"),
    ],
)
def test_options_that_do_not_fit_the_frames_are_refused(options, shape, message):
    with pytest.raises(ValueError, match=message):
        PoseFeatures(**options).fit([np.ones((4, *shape))])


def test_a_gap_follows_the_columns_that_move_with_it_or_else_holds():
    x = np.random.default_rng(0).normal(size=(200, 1)).cumsum(axis=0)
    filled = FillGaps().fit([np.c_[x, 2 * x]]).transform([[[1, np.nan], [3, np.nan], [np.nan] * 2]])
    assert_allclose(filled[0], [[1, 2], [3, 6], [3, 6]], rtol=0.1)


def test_per_frame_fits_on_all_frames_with_their_labels(gestures):
    X, y = gestures.data[:8], gestures.target[:8]
    frames = np.concatenate(X).reshape(-1, 60)
    assert_allclose(
        np.concatenate(PerFrame(PCA(3)).fit_transform(X)), PCA(3).fit_transform(frames), atol=1e-9
    )
    assert PerFrame(LinearDiscriminantAnalysis()).fit_transform(X, y)[0].shape[1] == 3


def test_a_union_joins_frames_where_feature_union_fails(gestures):
    parts = [("pose", PoseFeatures("kinect_v1")), ("centred", RemoveMeanPose())]
    union = FrameUnion(parts)
    assert union.fit_transform(gestures.data[:2])[0].shape == (len(gestures.data[0]), 180)
    assert not union.causal
    with pytest.raises((ValueError, TypeError)):
        make_pipeline(FeatureUnion(parts), FillGaps()).fit(gestures.data[:2], [0, 1]).transform(
            gestures.data[:2]
        )


def test_a_unions_parts_can_be_searched(gestures):
    union = FrameUnion([("pose", PoseFeatures("kinect_v1")), ("centred", RemoveMeanPose())])
    tuned = clone(union).set_params(pose__features=["motion"], centred="drop")
    assert tuned.fit_transform(gestures.data[:2])[0].shape[1] == 60
    assert tuned.causal
    assert union.get_params()["pose__features"] == ("positions", "motion")


def test_recordings_stay_recordings_where_tables_are_asked_for(gestures):
    steps = make_pipeline(FillGaps(), *map(clone, [CAUSAL["union"], CAUSAL["per frame"]]))
    expected = steps.fit_transform(gestures.data[:2])
    with config_context(transform_output="pandas"):
        found = steps.set_output(transform="pandas").fit_transform(gestures.data[:2])
    assert_allclose(found[1], expected[1])


def test_a_still_recording_has_exactly_no_pose_left():
    assert not RemoveMeanPose().fit_transform([np.full((37, 4), 0.1)])[0].any()


@pytest.mark.parametrize("at", [0, 9])
@pytest.mark.parametrize("value", [0, 65535, -1e99])
def test_a_wild_frame_stays_out_of_the_mean_pose(gestures, at, value):
    frames = gestures.data[0].copy()
    frames[at] = value
    centred = RemoveMeanPose().fit([frames, *gestures.data[1:9]]).transform([frames])[0]
    others = np.delete(frames, at, axis=0)
    assert_allclose(np.delete(centred, at, axis=0), others - others.mean(axis=0), atol=1e-12)


def test_a_movement_larger_than_any_in_training_is_not_wild(gestures):
    frames = 1000 * gestures.data[0]
    centred = RemoveMeanPose().fit(gestures.data[:9]).transform([frames])[0]
    assert_allclose(centred, frames - frames.mean(axis=0), atol=1e-9)


def test_feature_names_pass_through_a_pipeline():
    X = [pd.DataFrame(np.random.default_rng(k).random((9, 2)), columns=["u", "v"]) for k in (0, 1)]
    scaled = make_pipeline(RemoveMeanPose(), PerFrame(StandardScaler()))
    union = FrameUnion(
        [("a", "passthrough"), ("b", PerFrame(PCA(1))), ("c", "drop"), ("d", scaled)]
    )
    steps = make_pipeline(RemoveMeanPose(), union, HoPTransformer()).fit(X)
    assert steps[:2].get_feature_names_out().tolist() == ["a__u", "a__v", "b__pca0", "d__u", "d__v"]
    assert len(steps.get_feature_names_out()) == steps.transform(X).shape[1]
    with pytest.raises(ValueError, match="input_features is 'v', but fit saw 'u'"):
        steps.get_feature_names_out(["v", "u"])


@pytest.mark.parametrize(
    "transformer",
    [RemoveMeanPose(), PerFrame(StandardScaler()), FrameUnion([("a", "passthrough")])],
)
def test_feature_names_need_a_fit_and_one_name_a_feature(transformer):
    with pytest.raises(NotFittedError):
        transformer.get_feature_names_out()
    for X, width in (np.ones((2, 5, 3, 2)), 6), (np.ones((2, 5)), 1):
        fitted = clone(transformer).fit(X)
        assert [n[-2:] for n in fitted.get_feature_names_out()] == [f"x{k}" for k in range(width)]
        with pytest.raises(ValueError, match="should have length equal"):
            fitted.get_feature_names_out(["a", "b"])


@pytest.mark.parametrize(
    "transformer",
    [
        RemoveMeanPose(),
        PerFrame(PCA(1)),
        PerFrame(make_pipeline(SimpleImputer(), PCA(1))),
        PerFrame(LinearDiscriminantAnalysis()),
        FrameUnion([("a", "passthrough"), ("b", make_pipeline(FillGaps(), RemoveMeanPose()))]),
        FrameUnion([("a", "passthrough"), ("b", PerFrame(LinearDiscriminantAnalysis()))]),
    ],
)
def test_tags_tell_whether_nan_is_taken_and_labels_are_needed(transformer):
    def fits(X, y):
        try:
            return len(clone(transformer).fit_transform(X, y)) == 2
        except (ValueError, TypeError):
            return False

    X, tags = np.random.default_rng(0).random((2, 6, 2)), get_tags(transformer)
    assert fits(X, None) != tags.target_tags.required
    X[0, 2, 1] = np.nan
    assert fits(X, [0, 1]) == tags.input_tags.allow_nan


def test_parts_set_after_a_fit_change_nothing(gestures):
    union = FrameUnion([("a", RemoveMeanPose())]).fit(gestures.data[:2])
    assert not union.set_params(a="passthrough").causal
    per_frame = PerFrame(SimpleImputer()).fit(gestures.data[:2]).set_params(transformer=PCA())
    assert np.isfinite(per_frame.transform([gestures.data[0] * np.nan])[0]).all()
