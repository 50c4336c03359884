import lzma
import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from skaction import ActionStream, NearestPrototypeClassifier, PrefixClassifier, Segment
from skaction._core import _saved
from skaction.evaluation import segment_f1
from skaction.preprocessing import PerFrame, PoseFeatures
from tests.estimators import ARMS, CASES, answer, fitted, waves
from tests.saved.cases import MODELS, STREAMS, true_labels

ROOT = Path(__file__).parents[1]
SAVED = ROOT / "tests" / "saved"
BEFORE_PARTS = ("format-1", "format-2")
LOAD = """
import pickle, sys, joblib, numpy as np, skops.io
from pathlib import Path
from tests.estimators import answer

loaders = {
    ".pickle": lambda path: pickle.loads(path.read_bytes()),
    ".joblib": lambda path: joblib.load(path, mmap_mode="r"),
    ".skops": lambda path: skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path)),
}
for path in list(Path(sys.argv[1]).iterdir()):
    np.save(f"{path}.npy", answer(path.stem, loaders[path.suffix](path)))
"""


def through_skops(model):
    data = skops.io.dumps(model)
    return skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))


def test_every_estimator_answers_alike_in_a_new_process(tmp_path):
    models = {name: fitted(name) for name in CASES}
    for name, model in models.items():
        (tmp_path / f"{name}.pickle").write_bytes(pickle.dumps(model))
        joblib.dump(model, tmp_path / f"{name}.joblib")
        skops.io.dump(model, tmp_path / f"{name}.skops")
    subprocess.run([sys.executable, "-c", LOAD, tmp_path], cwd=ROOT, check=True)
    for name, model in models.items():
        for form in "pickle", "joblib", "skops":
            found = np.load(tmp_path / f"{name}.{form}.npy")
            assert_array_equal(found, answer(name, model), err_msg=f"{name}.{form}")


@pytest.mark.parametrize("name", CASES)
def test_saved_state_names_only_public_classes_and_numpy(name):
    model = fitted(name)
    answer(name, model)
    globals_ = {
        arg for op, arg, _ in pickletools.genops(pickle.dumps(model, 3)) if op.name == "GLOBAL"
    }
    modules = {each.split()[0] for each in globals_}
    others = {module for module in modules if module.split(".")[0] not in ("numpy", "builtins")}
    assert others
    assert others <= {"skaction", "skaction.preprocessing"}


@pytest.mark.parametrize("copy", [lambda model: pickle.loads(pickle.dumps(model)), through_skops])
def test_wrappers_of_users_estimators_and_streams_round_trip(copy):
    X, y = waves()
    model = make_pipeline(PerFrame(PCA(3)), PrefixClassifier(NearestPrototypeClassifier())).fit(
        X, y
    )
    assert_array_equal(copy(model).predict_proba(X), model.predict_proba(X))
    stream = ActionStream(make_pipeline(PoseFeatures(ARMS), NearestPrototypeClassifier()).fit(X, y))
    stream.extend(X[1][:6])
    assert copy(stream).extend(X[1][6:]) == stream.extend(X[1][6:])


@pytest.mark.parametrize("name", CASES)
def test_an_unfitted_estimator_round_trips(name):
    estimator, data, _ = CASES[name]
    model = pickle.loads(pickle.dumps(clone(estimator))).fit(*data())
    assert_array_equal(answer(name, model), answer(name, fitted(name)))


def test_parameters_set_after_a_fit_do_not_change_what_is_loaded():
    model = fitted("nearest").set_params(metric="dtw", frame_cost="cosine", band=2)
    loaded = pickle.loads(pickle.dumps(model))
    assert_array_equal(answer("nearest", loaded), answer("nearest", fitted("nearest")))


def test_a_newer_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(_saved, "FORMAT", _saved.FORMAT + 1)
        saved = pickle.dumps(fitted("nearest"))
    with pytest.raises(ValueError, match=r"saved in format \d+, but .* Upgrade skaction"):
        pickle.loads(saved)


def fixtures(names, suffix):
    paths = sorted(path for name in names for path in SAVED.glob(f"format-*/{name}{suffix}"))
    assert len(paths) >= len(names)
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}-{p.name}")


def replay(path):
    """Return a fixture's answers now, and those that it gave when it was saved."""
    saved, expected = pickle.loads(lzma.decompress(path.read_bytes()))
    _, ask = (MODELS | STREAMS)[path.name.split(".")[0]]
    return ask(*pickle.loads(saved)), expected


@fixtures([name for name in CASES if name not in ("calibrated", "routine")], ".pickle")
def test_small_estimators_of_the_first_format_answer_as_they_did(path):
    model, method, X, expected = pickle.loads(path.read_bytes())
    for found, row in zip(getattr(model, method)(X), expected, strict=True):
        assert_allclose(found, row, rtol=1e-3, atol=1e-4)


@fixtures(MODELS, ".pickle.xz")
def test_models_saved_in_every_format_answer_as_they_did(path):
    found, expected = replay(path)
    if path.name.startswith("kernel") and path.parent.name in BEFORE_PARTS:
        # These models now answer without some rules.
        now, then = found["proba"], expected["proba"]
        assert np.mean(now.argmax(axis=2) == then.argmax(axis=2)) >= 0.95
        assert np.abs(now - then).mean() < 0.01
        assert_allclose(found["remaining"], expected["remaining"], atol=2)
        assert np.mean(found["commit"] == expected["commit"]) > 0.8
        return
    if "segments" in expected:
        assert found["segments"] == expected["segments"]
        return
    for question, answers in expected.items():
        assert_allclose(found[question], answers, rtol=1e-3, atol=1e-3, err_msg=question)


@fixtures(STREAMS, ".pickle.xz")
def test_streams_saved_midway_in_every_format_carry_on(path):
    found, expected = replay(path)
    assert len(set(expected["labels"])) > ("scene" not in path.name)
    for question, answers in expected.items():
        if question == "progress":
            assert found[question] == pytest.approx(answers, abs=1e-3)
        elif path.parent.name not in BEFORE_PARTS:
            assert found[question] == answers, question
        elif question == "segments":
            assert segment_f1(answers, found[question]) == 1
        elif path.name.startswith(("stream_kernel", "stream_nearest")):  # right as often as it was
            now, then = (np.mean(each == true_labels()) for each in (found[question], answers))
            assert now >= then - 0.01
        else:
            assert np.mean([a == b for a, b in zip(found[question], answers, strict=True)]) >= 0.85


def test_a_segment_of_format_2_keeps_its_fields():
    path = SAVED / "format-2" / "detector_signals.pickle.xz"
    segment = pickle.loads(lzma.decompress(path.read_bytes()))[1]["saved segment"]
    assert segment == Segment("hold", 38, 90, pytest.approx(0.3853505), 1.0)


def test_a_detector_of_format_2_refuses_partial_fit():
    saved = pickle.loads(lzma.decompress((SAVED / "format-2" / "detector.pickle.xz").read_bytes()))
    detector, X = pickle.loads(saved[0])
    with pytest.raises(ValueError, match=r"format 2.*Fit it again"):
        detector.partial_fit(X, ["new"])


def test_a_stream_of_plain_features_in_the_first_format_carries_on():
    stream, frames, expected = pickle.loads((SAVED / "format-1" / "stream.pickle").read_bytes())
    found = stream.extend(frames).finished + stream.finish()
    assert expected
    assert segment_f1(expected, found, iou=0.8) == 1
