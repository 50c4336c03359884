"""Models of older formats. The numbers here are what those formats meant, and never change."""

import numpy as np

from skaction._core import Array, State, own_arrays
from skaction._features import Body, describer_from_format_1, describer_from_format_2
from skaction._learn import (
    PROGRESS,
    Calibration,
    Familiarity,
    LandmarkRidge,
    MovementMeter,
    Sharpness,
    Stillness,
)
from skaction.prototypes._features import Features
from skaction.prototypes._heads import TempoGauge
from skaction.prototypes._plans import check_views
from skaction.prototypes._similarity import Kernel
from skaction.prototypes._terms import Alignment, Moments, Statistics, Term


def nearest_with_options(state: State) -> None:
    """Format 1 nested the options of the frame cost."""
    if old := state.pop("_options", None):
        state["options_"] = {"metric": old["metric"], "band": old["band"], **old["frames"]}


def nearest_with_votes(state: State) -> None:
    """Format 2 read these two parameters at each call."""
    if "classes_" in state:
        state.update(n_neighbors_=state["n_neighbors"], duration_=state["duration"])


def kernel_with_recipe(state: State) -> None:
    """Format 1 rebuilt its views from the prototypes and from constants. Write those down."""
    state["class_weight"] = None
    if "_learnt" not in state:
        return
    old, options, skeleton = state.pop("_learnt"), state.pop("_options"), state["skeleton_"]
    prototypes = list(state["prototypes_"])
    describer = describer_from_format_1(skeleton, prototypes, options["mirror"], options["orient"])
    if not isinstance(describer, Body):
        whole, parts = [["value"], ["change"], ["size"]], []
        pooled = seen = ["value", "change"]
    else:
        whole = [["pose"], ["motion"], ["speed"], ["gaps", "gaps change"]]
        names = [(f"limb {k}", f"limb {k} change") for k in range(len(describer.limbs))]
        parts = [describer.columns(*each) for each in names]
        pooled = ["pose", "motion", "travel", "bones", "bones change"]
        seen = ["seen pose", "seen motion"]
    if options["groups"] is not None:
        groups = check_views(options["groups"], skeleton, prototypes[0].shape[1])
        parts = [describer.inputs(group) for group in groups]
    views = [("oe_dtw", describer.columns(*each)) for each in whole]
    views += [("obe_dtw", columns) for columns in parts]
    views += [("statistics", describer.columns(*pooled)), ("moments", views[0][1])]
    views += [("oe_dtw", describer.columns(*seen))]
    axes = [*old["axes"][2:-1], *old["axes"][:2], old["axes"][-1]]
    terms = [
        {"kind": kind, "columns": columns, "centre": own[0], "axes": own[1], "scales": scales}
        | {"weight": float(weight), "mirrors": index < len(views) - 1, "every": 1, "most": 2**31}
        for index, ((kind, columns), own, weight, scales) in enumerate(
            zip(views, axes, old["weights"], old["medians"], strict=True)
        )
    ]
    mirror = {"landmarks": old["mirrored"], "greatest": True}
    curve, (n_heads, n_landmarks, _) = state["commit_curve_"], state["coef_"].shape
    tempo = {"tempo_coef": np.zeros((n_heads, n_landmarks)), "usual_tempo": np.zeros((n_heads, 2))}
    state.update(
        _recipe={"describer": describer, "terms": terms, "mirror": mirror, **tempo},
        options_={},
        votes_=np.zeros(len(state["coef_"])),
        prototype_indices_=None,
        commit_curve_=curve | {"lower_bound": curve["accuracy"]},
        progress_curve_=np.empty((len(PROGRESS), 0)),
    )


def kernel_of_parts(state: State) -> None:
    """Format 2 kept a recipe of dicts, and coefficients that were already calibrated."""
    if "_recipe" not in state:
        return
    state.pop("paced_classes_", None)
    recipe, stride = state.pop("_recipe"), state.pop("stride_")
    describer, mirror = describer_from_format_2(recipe["describer"]), recipe["mirror"]
    n_columns = describer.clean(None, state["prototypes_"][0][:1])[1].size
    checks, votes = state.pop("head_lengths_"), state.pop("votes_")
    terms, grid = [_term(own_arrays(old)) for old in recipe["terms"]], (checks - 1) // stride + 1
    heads = zip(np.array(state.pop("coef_")), np.array(state.pop("intercept_")))
    state.update(
        features_=Features(describer, stride, MovementMeter(2, np.zeros(n_columns)), Stillness()),
        kernel_=Kernel(
            terms, grid, mirror["landmarks"], len(state["prototypes_"]), mirror["greatest"]
        ),
        heads_=[LandmarkRidge(*head) for head in heads],
        tempo_gauges_=[
            TempoGauge(LandmarkRidge(np.array(coef[:, None]), np.zeros(1)), *usual.tolist())
            for coef, usual in zip(recipe["tempo_coef"], recipe["usual_tempo"])
        ],
        calibration_=_calibration(state, checks, Sharpness(np.ones(len(checks)), votes)),
    )
    del state["mean_lengths_"], state["sided_classes_"]


def wrapper_of_parts(state: State) -> None:
    """Format 2 of the calibrated classifier kept its sharpness in loose attributes."""
    if "_sharpness" not in state:
        return
    factors = state.pop("_sharpness")
    sharpness = Sharpness(factors, state.pop("_hint") * factors)
    state["calibration_"] = _calibration(state, state.pop("head_lengths_"), sharpness)
    state["movement_"] = None


def _calibration(state: State, checks: Array, sharpness: Sharpness) -> Calibration:
    """Return a calibration that has nothing to doubt by."""
    offsets, commits = np.zeros(len(state["classes_"])), state.pop("commit_curve_")
    empty = Familiarity.empty()
    return Calibration(checks, sharpness, offsets, empty, empty, Stillness(), commits)


def _term(old: State) -> Term:
    pooled: dict[str, Statistics | Moments] = {"statistics": Statistics(), "moments": Moments()}
    method = pooled.get(old["kind"]) or Alignment(old["kind"], old["every"], old["most"])
    names = "columns", "centre", "axes", "weight", "scales", "mirrors"
    return Term(method, *(old[name] for name in names))
