"""Opening a ``SceneStream`` of format 1 or 2."""

from skaction._core import FittedModel, State
from skaction._scenes import Observer, Tracks
from skaction.graphs import Query, query_from_format_1, query_from_format_2
from skaction.prototypes import CalibratedEarlyClassifier
from skaction.streaming._clock import Clock


def from_format_1(state: State) -> None:
    """Such a stream followed one activity, with no clock and no commitment."""
    paper = state["model"].options_["costs"] == "paper"
    query = query_from_format_1(state.pop("_matcher"), _first_observer(state), paper)
    del state["_joint_labels"]
    state.update(_followed=[query], _n_empty=0, _waiting=False, _distance=0.0)
    state.update(dict.fromkeys(["accuracy", "_threshold", "_clock", "_first", "_decision"]))


def from_format_2(state: State) -> None:
    if state["_clock"] is not None:
        first, last, frame, count = state["_clock"]
        state["_clock"] = Clock(first, last, frame, False, count)
    state["_followed"] = [
        each if isinstance(each, Query) else query_from_format_2(each, _first_observer(state))
        for each in state["_followed"]
    ]


def _first_observer(state: State) -> Observer:
    gtf = FittedModel(state["model"]).look_inside(CalibratedEarlyClassifier).final
    return Observer(Tracks(state["fps"], state["up"], state["scale"]), gtf.step_)
