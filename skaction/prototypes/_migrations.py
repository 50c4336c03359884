"""Models of older formats. The numbers here are what those formats meant, and never change."""

import numpy as np

from skaction._core import State
from skaction._features import Body, describer_from_format_1, describer_from_format_2
from skaction._learn import PROGRESS
from skaction.prototypes._recipes import check_views
from skaction.prototypes._terms import MOMENTS, STATISTICS, Term


def nearest_with_options(state: State) -> None:
    """Format 1 nested the options of the frame cost."""
    if old := state.pop("_options", None):
        state["options_"] = {"metric": old["metric"], "band": old["band"], **old["frames"]}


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
    views += [(STATISTICS, describer.columns(*pooled)), (MOMENTS, views[0][1])]
    views += [("oe_dtw", describer.columns(*seen))]
    axes = [*old["axes"][2:-1], *old["axes"][:2], old["axes"][-1]]
    terms = [
        Term(*view, own[0], own[1], float(weight), scales, view is not views[-1])._asdict()
        for view, own, weight, scales in zip(
            views, axes, old["weights"], old["medians"], strict=True
        )
    ]
    mirror = {"landmarks": old["mirrored"], "greatest": True}
    shape = state["coef_"].shape
    tempo = {
        "tempo_coef": np.zeros(shape[:2]),
        "usual_tempo": np.zeros((shape[0], 2)),
        "retiming": 1.0,
    }
    curve = state["commit_curve_"]
    state.update(
        _recipe={
            "describer": describer,
            "terms": terms,
            "mirror": mirror,
            "early_steps": 10,
            **tempo,
        },
        options_={"views": options["groups"], "n_steps": state["n_steps"]}
        | {name: options[name] for name in ("mirror", "orient")},
        votes_=np.zeros(len(state["coef_"])),
        prototype_indices_=None,
        paced_classes_=state["classes_"],
        commit_curve_=curve | {"lower_bound": curve["accuracy"]},
        progress_curve_=np.empty((len(PROGRESS), 0)),
    )


def kernel_with_describer(state: State) -> None:
    """Format 2 kept its describer as a dict."""
    if recipe := state.get("_recipe"):
        state["_recipe"] = recipe | {"describer": describer_from_format_2(recipe["describer"])}
