"""Detectors of format 2, whose perceptron, chains and verifiers become today's parts."""

import numpy as np

from skaction._core import Array, State
from skaction._features import describer_from_format_2, states_from_format_2
from skaction._learn import LandmarkRidge
from skaction.detection._confidence import Confidence
from skaction.detection._decoder import Chains, Trellis
from skaction.detection._embedding import Embedding
from skaction.detection._model import UNLIKE, DetectorModel, Judgement, Labeller
from skaction.detection._perceptron import Perceptron
from skaction.detection._scorer import Context, PhaseScorer
from skaction.detection._segmenter import Commitment, Segmenter, Sighting
from skaction.detection._verifier import Verifier

#: Format 2's threshold, and its verifier's weight in naming a span.
_THRESHOLD, _VOTE = 0.5, 2.5


def detector_from_format_2(state: State) -> None:
    """Turn the dict of what was learnt into parts. No examples were kept for ``partial_fit``."""
    state.update(unlabelled="background", one_unit=False, random_state=0)
    if "learnt_" in state:
        state["model_"] = _model(state.pop("learnt_"))


def _model(learnt: State) -> DetectorModel:
    points, phases, old = learnt["points"], learnt["phases"], learnt["chains"]
    arrays = (np.array(points[name]) for name in ("columns", "centre", "axes", "spreads"))
    described = points["describer"]
    n_features = (
        len(described["skeleton"].joints) * described["signs"].shape[1]
        if "skeleton" in described
        else len(described["centre"])
    )
    embedding = Embedding(describer_from_format_2(described), n_features, points["stride"], *arrays)
    context = Context(
        np.array(phases["scale"]),
        np.array(phases["rates"]),
        phases["widths"][0],
        phases["widths"][1],
        False,
        0.0,
    )
    weights, biases = phases["weights"], phases["biases"]
    perceptron = Perceptron(weights[0], biases[0], weights[1], biases[1])
    transitions = np.tile(old["penalties"], (len(old["penalties"]) + 1, 1))
    links = np.array(old["codes"]), np.array(old["states"])
    chains = Chains(*links, transitions, old["idling"], np.zeros(len(old["codes"])))
    scorer = PhaseScorer(context, perceptron, learnt["look_ahead"])
    whole, partial = learnt["whole"], learnt["partial"]
    live = Labeller(scorer, chains, _confidence(whole), _THRESHOLD, np.ones(len(biases[1])))
    early = _verifier(partial), _confidence(partial)
    usual = learnt["movements"] * learnt["moving"], learnt["usual_lengths"], learnt["delay"]
    return DetectorModel(embedding, live, None, _verifier(whole), *early, *usual)


def _verifier(old: State) -> Verifier:
    ridge = LandmarkRidge(old["coef"], old["intercept"])
    landmarks = np.array(old["landmarks"]), old["codes"], old["lengths"]
    return Verifier(*landmarks, old["partial"], old["width"], ridge, old["usual"])


def _confidence(old: State) -> Confidence:
    return Confidence(0.0, old["slope"], -old["slope"] * old["middle"], _VOTE)


def segmenter_from_format_2(state: State) -> Segmenter:
    """Return the pass that a stream of format 2 was in the middle of."""
    model, old = _model(state["_learnt"]), state["_state"]
    rules = state["threshold_"], state["delay_"], state["_commit_at"]
    pending = [
        Judgement(start, end, code, confidence, cost, UNLIKE)
        for _, start, end, code, confidence, cost, reason, _ in old["_found"]
        if reason is None
    ]
    sighting = None
    if old["_last_frame"] is not None:
        _, history, past = old["_states"]
        (until, code), width = old["_committed"], len(model.embedding.spreads)
        sighting = Sighting(
            old["_first"],
            _trellis(model.live.chains, *old["trellis"][:-1]),
            old["_trace"][:, :width].copy(),
            old["_trace"][:, width:].copy(),
            states_from_format_2(model.embedding.describer, history),
            past,
            old["_last_frame"],
            old["_n_missed"],
            Commitment(code, until) if code >= 0 else None,
        )
    return Segmenter(model, state["_classes"], *rules, old["n_frames"], sighting, pending=pending)


def _trellis(
    chains: Chains, costs: Array, origins: Array, last: Array, idle: Array, now: Array, floor: Array
) -> Trellis:
    """Format 2 had one path between actions, and a ring by step of that path's last action."""
    memory, none = len(last), chains.transitions.shape[1]
    trellis = Trellis.start(chains, memory)

    def action_from(start: int) -> tuple[int, int, int]:
        code, _, end = last[start % memory]
        return (start, code, end) if code >= 0 and end <= start else (start, none, 0)

    for code, start, end in last[(last[:, 0] >= 0) & (last[:, 2] > now - memory)]:
        trellis.ended[end % memory, code] = action_from(start)
    trellis.link_costs[:], trellis.link_actions[:] = costs, [action_from(each) for each in origins]
    _, code, end = action_from(now.item())
    trellis.idle_costs[none] = np.inf
    trellis.idle_costs[code], trellis.idle_ends[code] = idle.item(), end
    trellis.clock[:] = now.item(), floor.item()
    return trellis
