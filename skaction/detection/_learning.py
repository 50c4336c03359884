"""Learning a detector's parts, and choosing on held-out examples how they work together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from skaction._core import Array, Segment, matched_f1
from skaction.detection._annotations import recordings_per_class, usual_lengths
from skaction.detection._commits import learn_commit_curve, list_checks
from skaction.detection._confidence import Confidence, Trials
from skaction.detection._decoder import Action, Chains, Trellis, decode, decode_whole, last_actions
from skaction.detection._embedding import Embedding
from skaction.detection._examples import Example
from skaction.detection._model import DetectorModel, Labeller, most_judged
from skaction.detection._scorer import Context, by_class
from skaction.detection._scorer_learning import (
    UNKNOWN,
    HeldOut,
    ScorerResult,
    learn_scorer,
    true_code,
)
from skaction.detection._segmenter import delay_in_steps
from skaction.detection._training_set import TrainingSet
from skaction.detection._verifier import HeldOutScores, Verifier
from skaction.detection._verifier_learning import VerifierLearner, as_query, find_sided

#: The default delay as a share of the usual action, and in the fewest steps.
_DELAY, _LEAST_DELAY = 0.25, 3
#: The decoders to try, in order of preference: how much more than expected a step of background
#: costs, and the cost of entering a class.
_EAGERNESS, _PENALTIES = (0.5, 1.5, -0.5, -1.5), (1.5, 3.0, 0.7)
#: From one recording a class, a stranger's actions fit so badly that background costs this more.
_SCARCITY = 2.0
#: An earlier choice wins if it trails the best by less than this over the root of the spans' count,
#: which is about the standard error of a difference in F1.
_TOLERANCE = 0.25
#: Background shows what else people do, and trimmed clips have none. With no background, and with
#: plenty: the unknown actions that are expected for each known one, and the default threshold.
_BACKGROUND_SHARES, _UNKNOWN, _THRESHOLDS = (0.0, 0.4), (0.4, 0.1), (0.5, 0.3)
#: Held-out spans of few recordings a class are the same performers', and promise too much. From so
#: many recordings, so much of their verifier scores is expected of a stranger.
_RECORDINGS, _TRUST = (1, 3, 12), (0.21, 0.42, 0.93)
#: The most right spans that the verifier may veto, and the most that are still under way.
_VETOED, _VETOED_EARLY = 0.08, 0.9


class Learnt(NamedTuple):
    """A detector's model, and what users can read of its training."""

    model: DetectorModel
    sided: Array
    commit_curve: dict[str, Array]


class _Proposal(NamedTuple):
    """A span that a decoder found in a held-out example, with its true class."""

    example: int
    action: Action
    code: int


def learn_model(
    training: TrainingSet,
    embedding: Embedding,
    rng: np.random.Generator,
    *,
    offline: bool,
    verbose: int,
) -> Learnt:
    """Learn all but the embedding. With ``offline``, a second labeller reads the future too."""
    stride, spreads, usual = embedding.stride, embedding.spreads, usual_lengths(training.spans)
    patience = max(round(_DELAY * np.median(usual)), _LEAST_DELAY * stride)
    sided, counts = find_sided(training.examples, len(usual)), np.bincount(training.spans["code"])
    plain = Chains.learn(training.spans, stride, _PENALTIES[0], np.inf if training.gapless else 0)
    context = Context.learn(spreads, two_sided=False)
    live = learn_scorer(training.examples, context, spreads, sided, plain, rng, verbose)
    verifiers = VerifierLearner(live.examples, sided, counts, rng)
    delay = delay_in_steps(patience, stride, live.scorer.look_ahead)
    tuners = [_Tuner(training, live, stride, delay)]
    if offline:
        context = Context.learn(spreads, two_sided=True)
        both = learn_scorer(live.examples, context, spreads, sided, plain, rng.spawn(1)[0], verbose)
        tuners.append(_Tuner(training, both, stride, None))
    verifier, scores = verifiers.learn_whole([query for each in tuners for query in each.queries])
    parts = zip(*(np.split(each, [len(tuners[0].queries)]) for each in scores))
    labellers = [tuner.finish(HeldOutScores(*own)) for tuner, own in zip(tuners, parts)]
    early_verifier, early_confidence, curve = tuners[0].learn_early(verifiers)
    two_sided = labellers[1] if offline else None
    model = DetectorModel(
        embedding,
        labellers[0],
        two_sided,
        verifier,
        early_verifier,
        early_confidence,
        verifiers.movements * training.moving,
        usual,
        patience,
    )
    return Learnt(model, sided, curve)


class _Tuner:
    """Chooses a scorer's decoder and confidence by its held-out answers."""

    def __init__(
        self, training: TrainingSet, result: ScorerResult, stride: int, delay: int | None
    ) -> None:
        self._training, self._result, self._stride, self._delay = training, result, stride, delay
        usual = usual_lengths(training.spans)
        self._n_classes, self._longest = len(usual), most_judged(usual, stride)
        self._shares = [by_class(probabilities) for _, probabilities in result.held_out]
        idlings = _expected_idling(training) + np.array(_EAGERNESS)
        idling = np.inf
        if not training.gapless:
            idling = self._best_decoder([(_PENALTIES[0], each) for each in idlings])[0].idling
        self._chains, self._proposals = self._best_decoder([(each, idling) for each in _PENALTIES])
        self.queries = [
            as_query(
                result.held_out[index].example,
                max(start, end - self._longest),
                end,
                code,
                early=False,
            )
            for index, (_, start, end), code in self._proposals
        ]
        self._trust = float(np.interp(recordings_per_class(training.spans), _RECORDINGS, _TRUST))

    def finish(self, scores: HeldOutScores) -> Labeller:
        """Return the labeller, from the verifier's held-out scores of the ``queries``."""
        result, proposals = self._result, self._proposals
        shares = self._mean_shares([(index, start, end) for index, (_, start, end), _ in proposals])
        trials = Trials(shares, scores, np.array([each.code for each in proposals], np.intp))
        unknown, threshold = self._for_training(_UNKNOWN), self._for_training(_THRESHOLDS)
        confidence = Confidence.learn(trials, 1.0, unknown, self._trust, _VETOED)
        return Labeller(result.scorer, self._chains, confidence, threshold, result.priors)

    def learn_early(
        self, verifiers: VerifierLearner
    ) -> tuple[Verifier, Confidence, dict[str, Array]]:
        """Learn to judge an action under way, and what committing at each confidence achieves."""
        held_out, ahead = self._result.held_out, self._result.scorer.look_ahead
        starts = [self._decode(each, self._chains)[1] for each in held_out]
        checks = list_checks([each.example for each in held_out], starts, ahead, self._n_classes)
        spans = [
            (check.example, max(check.start, check.end - ahead - self._longest), check.end)
            for check in checks
        ]
        queries = [
            as_query(held_out[i].example, a, b, check.code, early=True)
            for (i, a, b), check in zip(spans, checks)
        ]
        verifier, scores = verifiers.learn_early(queries)
        shares = self._mean_shares([(index, start, end - ahead) for index, start, end in spans])
        trials = Trials(shares, scores, np.array([check.code for check in checks], np.intp))
        # The checks of one action are much alike, so together they count as two trials.
        weight = min(2 * len(self._proposals) / max(len(checks), 1), 1)
        unknown = self._for_training(_UNKNOWN)
        confidence = Confidence.learn(trials, weight, unknown, self._trust, _VETOED_EARLY)
        codes, chances = confidence.judge(shares, scores.known)
        return verifier, confidence, learn_commit_curve(checks, codes, chances, self._stride)

    def _for_training(self, bounds: tuple[float, float]) -> float:
        """Go from the first bound to the second with more background; 0 if there can be none."""
        value = np.interp(self._training.background_share, _BACKGROUND_SHARES, bounds)
        return 0.0 if self._training.gapless else round(float(value), 2)

    def _best_decoder(
        self, settings: Sequence[tuple[float, float]]
    ) -> tuple[Chains, list[_Proposal]]:
        """Return the best decoder of some penalties and costs of idling, and what it finds."""
        decoders = [Chains.learn(self._training.spans, self._stride, *each) for each in settings]
        found = [self._propose(chains) for chains in decoders]
        results = np.array([self._f1(each) for each in found])
        n_spans = sum(len(example.spans) for example, _ in self._result.held_out)
        chosen = np.argmax(results >= results.max() - _TOLERANCE / (n_spans + 1) ** 0.5)
        return decoders[chosen], found[chosen]

    def _decode(self, held_out: HeldOut, chains: Chains) -> tuple[list[Action], Array]:
        if self._delay is None:
            return decode_whole(held_out.probabilities, chains), np.empty(0)
        trellis = Trellis.start(chains, 2 * self._longest + self._delay)
        final, starts = decode(held_out.probabilities, chains, trellis, self._delay)
        return final + last_actions(chains, trellis), starts

    def _propose(self, chains: Chains) -> list[_Proposal]:
        """Return the spans that a decoder finds, except where the truth is unknown."""
        proposals = []
        for index, each in enumerate(self._result.held_out):
            for action in self._decode(each, chains)[0]:
                if (code := true_code(each.example, *action[1:], self._n_classes)) != UNKNOWN:
                    proposals.append(_Proposal(index, action, code))
        return proposals

    def _mean_shares(self, spans: Sequence[tuple[int, int, int]]) -> Array:
        means = [self._shares[index][start:end].mean(axis=0) for index, start, end in spans]
        return np.reshape(means, (len(spans), self._n_classes))

    def _f1(self, proposals: Sequence[_Proposal]) -> float:
        pairs: list[tuple[list[Segment], list[Segment]]] = [
            (_segments(example), []) for example, _ in self._result.held_out
        ]
        for index, action, _ in proposals:
            pairs[index][1].append(Segment(*action))
        return matched_f1(pairs, 0.5)


def _segments(example: Example) -> list[Segment]:
    return [Segment(*span) for span in example.spans[["code", "start", "end"]].tolist()]


def _expected_idling(training: TrainingSet) -> float:
    """Return the cost of a step of background that undoes how often training drew background."""
    idle = sum(np.count_nonzero(each.background) for each in training.examples)
    busy = sum((each.spans["end"] - each.spans["start"]).sum() for each in training.examples)
    odds = np.clip(idle / busy, 0.05, 20)
    return -0.5 * np.log(odds) + _SCARCITY / recordings_per_class(training.spans)
