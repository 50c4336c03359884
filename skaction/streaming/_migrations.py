"""Streams of older formats."""

import numpy as np

from skaction._core import State, step_through
from skaction._features import states_from_format_2
from skaction.detection import ActionDetector, Rules, Search, Spotter, with_describer
from skaction.preprocessing import step_states_from_format_2

_CODES, _FLOOR = 3, 5


def stream_with_detector(state: State) -> None:
    """Format 1 had its own decoder, over a projection of the features.

    A detector learns from its projected prototypes and background, and catches up on the frames
    since the last final segment. The transformers start again from the last frame.
    """
    old, parts = state["_learnt"], state["_parts"]
    prototypes, codes = old["search"]["prototypes"], old["partial"][_CODES]
    idle = list(old["landmarks"][1][codes < 0])
    labels: list[object] = [*codes[: len(prototypes)].tolist(), *[[]] * len(idle)]
    detector = ActionDetector().fit([*prototypes, *idle], labels)
    # That decoder named an action only once it had gone on for a while.
    detector.learnt_["unnamed_steps"] = (
        old["search"]["delay"] // detector.learnt_["points"]["stride"]
    )
    threshold = state["threshold_"]
    threshold = detector.threshold_ if threshold == old["thresholds"][0] else threshold

    search = Search(Spotter(detector.learnt_), Rules(threshold, state["delay_"]))
    now, ring = state["n_frames"], state["_history"].get("points", np.empty((0, 0)))
    search.miss(first := max(state["_search"][_FLOOR].item(), now - len(ring)))
    if first < now:
        search.feed(ring[np.arange(first, now) % len(ring)].astype(float))
    resumed = search.state()
    steps, last = parts["outer"] + parts["inner"], state["_last_frame"]
    before = None if last is None else step_through(steps, None, last)[0]
    resumed["_states"] = before, *resumed["_states"][1:]
    resumed |= {name: state[name] for name in ("_last_frame", "_n_missed")}

    vectors = {name: old[name] for name in ("options", "objects", "centre")}
    kept = {name: state[name] for name in ("fps", "delay_", "_clock")}
    for name in [name for name in state if name.startswith("_") or name == "n_frames"]:
        del state[name]
    state.update(
        kept,
        threshold_=threshold,
        _commit_at=np.inf,
        _classes=parts["classes"],
        _learnt=detector.learnt_,
        _state=resumed,
        _parts={name: parts[name] for name in ("allow_nan", "width", "columns")}
        | {
            "steps": steps,
            "vectors": vectors | {"axes": old["directions"]},
            "final_nan": parts["channels"],
        },
    )


def stream_with_describer(state: State) -> None:
    """Format 2 kept its describer as a dict, and the live states as tuples."""
    if not isinstance(state["_learnt"]["points"]["describer"], dict):
        return  # it came from format 1
    state["_learnt"] = with_describer(state["_learnt"])
    before, describing, phasing = state["_state"]["_states"]
    before = step_states_from_format_2(state["_parts"]["steps"], before)
    describing = states_from_format_2(state["_learnt"]["points"]["describer"], describing)
    state["_state"] = state["_state"] | {"_states": (before, describing, phasing)}
