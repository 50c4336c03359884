"""What a matching says of the future: the activity, its end, and the objects to come."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from skaction._core import Array, public
from skaction._learn import Forest
from skaction.graphs._matcher import Matcher
from skaction.graphs._timelines import Timelines, list_timelines
from skaction.graphs._weights import EvidenceWeights

N_VOTERS = 12
#: No object is expected once nothing has stirred for this long.
STILL_SECONDS = 3.0
#: Softness of the vote on the time left, as a share of the spread.
_VOTE_SOFTNESS = 0.25
#: What keeps each kind of evidence above zero, so that none can veto an object alone.
_LEAST_VOTE, _LEAST_SOON, _LEAST_FRESH, _LEAST_HISTORY = 0.05, 0.03, 0.02, 0.1
#: The cues' own guess at the first object's time, and its weight against the references'.
_SOON_SECONDS, _SOON_WEIGHT = 0.5, 1.5
#: An interval reaches beyond the voters' own by this factor, and then by this share of the time and
#: these seconds.
_WIDEN, _MARGIN_SHARE, _MARGIN_SECONDS = 1.5, 0.2, 0.05


@public("skaction.graphs")
class NextObject(NamedTuple):
    """An object that is expected to come into use.

    Attributes
    ----------
    name, label : str
        Those of its entity.
    frames_until : int
        After n frames, it is expected at frame ``n + frames_until``.
    seconds_until : float
        The same wait in seconds.
    confidence : float
        The chance that the labels are right up to and including this one.
    frames_interval, seconds_interval : pair or None
        The least and the most time until then: if the labels are right, four times in five.

    See Also
    --------
    skaction.GTFClassifier.predict_next_objects : Gives a list of these for each scene.

    Examples
    --------
    >>> from skaction.graphs import NextObject
    >>> NextObject("cup_1", "cup", 45, 1.5, 0.9).label
    'cup'
    """

    name: str
    label: str
    frames_until: int
    seconds_until: float
    confidence: float
    frames_interval: tuple[int, int] | None = None
    seconds_interval: tuple[float, float] | None = None


class Activity(NamedTuple):
    """The fields of a forecast, with the class's index for its label."""

    code: int
    confidence: float
    progress: float
    remaining_frames: float


class Outlook:
    """What is expected after a scene's frames so far. Without ``found``, nothing is."""

    def __init__(
        self,
        matcher: Matcher,
        lam: float,
        classes: Array,
        weights: EvidenceWeights,
        forest: Forest | None,
    ) -> None:
        self.matcher, self.matching = matcher, matcher.match(lam)
        self._references, self._classes = matcher.references, classes
        self._weights, self._forest = weights, forest
        ordered = np.sort(self.matching.distance[self.matching.distance < np.inf])
        self.found = bool(len(ordered))
        #: The least distance, and how far the median is above it. Soft ones can be negative.
        self.distance = float(ordered[0]) if self.found else np.inf
        self.spread = max(ordered[len(ordered) // 2] - self.distance, 1e-9) if self.found else 0.0

    @cached_property
    def presence(self) -> float:
        """How far to believe that an activity is under way, from 0 to 1.

        It is 1 unless nothing has moved yet, for longer than training scenes wait at the start.
        """
        if self.matcher.still_seconds < np.inf:
            return 1.0
        return min(self._references.idle_seconds / self.matcher.seconds, 1.0) ** 2

    @cached_property
    def probabilities(self) -> Array:
        """A softened minimum over each class's least distance; softer where none is near."""
        least = np.full(self._classes.max() + 1, np.inf)
        np.minimum.at(least, self._classes, self.matching.distance)
        doubt = self._weights.doubt * max(self.distance, 0)
        softened = _soften(least, self._weights.class_softness * self.spread + doubt)
        return self.presence * softened + (1 - self.presence) / len(softened)

    @cached_property
    def forecast(self) -> Activity:
        """The likeliest activity, and how far it has come. A long still start does not count."""
        code, matcher = int(self.probabilities.argmax()), self.matcher
        waited = max(matcher.observer.onset - self._references.idle_seconds, 0)
        seen = self.presence * (matcher.n_frames - waited * matcher.fps)
        voters, weights = self._vote(self._classes == code)
        reached = matcher.reference_time(self.matching.now[voters])
        left = np.maximum(self._references.seconds[voters] - reached, 0)
        remaining = float(weights @ left * matcher.fps)
        progress = seen / (seen + remaining) if remaining else self.presence
        return Activity(code, float(self.probabilities[code]), progress, remaining)

    @cached_property
    def merits(self) -> Array:
        """What speaks for naming each node first, and at the end for naming none.

        The likeliest label has most, and among its twins the likeliest one.
        """
        chances = self._chances[:-1]
        among_twins = self.matcher.twins * chances
        merits = among_twins.sum(axis=1) + chances - among_twins.max(axis=1)
        return np.append(np.where(self.matcher.is_object, merits, -np.inf), self._chances[-1])

    def next_nodes(self, first: int | None = None) -> list[tuple[int, float, Array]]:
        """Return the likeliest nodes to come, each given those before, with chances and times."""
        n_nodes, twins = len(self.matcher.names), self.matcher.twins
        node = int(self.merits.argmax()) if first is None else first
        if node == n_nodes:
            return []
        (weight, _, nodes, seconds), chances = self._timelines, self._chances
        # The cues may have chosen a twin of a reference's choice. Then the two change parts.
        voted = nodes[:, :1]
        agrees = np.append(twins[node], False)[voted]
        nodes = np.where(
            agrees & (nodes == voted), node, np.where(agrees & (nodes == node), voted, nodes)
        )
        soon = self._hazards[0, node]
        confidence = 1 - self._weights.unvoted_doubt * float(weight @ ~agrees[:, 0])
        found: list[tuple[int, float, Array]] = []
        for k in range(nodes.shape[1] - 1):
            weight = weight * np.append(twins[node], False)[nodes[:, k]]
            confidence *= float(chances[:-1] @ twins[node])
            cue_weight = 0.0 if k else _SOON_WEIGHT * soon / (1.01 - soon)
            found.append((node, confidence, _times(seconds[:, k], weight, cue_weight)))
            chances = _tally(nodes[:, k + 1], weight, n_nodes) / (weight.sum() or 1)
            by_label = twins @ chances[:-1]
            if by_label.max() <= chances[-1]:
                break
            node = int((twins[by_label.argmax()] * chances[:-1]).argmax())
        return found

    def next_objects(self, first: int | None = None) -> list[NextObject]:
        """Return the objects to come. ``first`` indexes ``merits``, and is by default the best."""
        found, frames, fps = [], np.ones(3), self.matcher.fps
        for node, confidence, seconds in self.next_nodes(first):
            frames = np.maximum(frames, np.rint(seconds * fps))
            least, likely, most = map(int, frames)
            name, (_, label) = self.matcher.names[node], self.matcher.labels[node]
            intervals = (least, most), (least / fps, most / fps)
            found.append(NextObject(name, label, likely, likely / fps, confidence, *intervals))
        return found

    def partners(self, r: int) -> list[int]:
        """Return the query's node for each of a reference's, with twins as in ``next_objects``."""
        references, matcher = self._references, self.matcher
        partners = self.matching.partner[references.starts[r] : references.starts[r + 1]].tolist()
        graph, now = references.graphs[r], matcher.reference_time(self.matching.now[r])
        ahead = graph.event_nodes[graph.event_seconds >= now].tolist()
        unused = [
            j for j in range(len(partners)) if j not in graph.event_nodes[graph.event_seconds < now]
        ]
        open_twins = np.c_[matcher.twins, np.zeros(len(matcher.names), bool)]
        for node, _, _ in self.next_nodes():
            places = ahead if node in partners else ahead + unused
            for twin in [partners[j] for j in places if open_twins[node, partners[j]]][:1]:
                partners = [{twin: node, node: twin}.get(i, i) for i in partners]
            open_twins[node] = open_twins[:, node] = False
        return partners

    @cached_property
    def _hazards(self) -> Array:
        """For each node, from its cues: how soon it will be used, and whether it was used last."""
        assert self._forest is not None
        return self._forest.predict(self.matcher.cues).T * self.matcher.is_object

    @cached_property
    def _timelines(self) -> Timelines:
        references, matching = self._references, self.matching
        voters, weights = self._vote(references.marked, self._weights.vote_softness)
        times = self.matcher.reference_time(np.arange(references.most_steps))
        events = np.append(matching.partner, -1)[references.event_nodes[voters]]
        spans = references.step_starts[voters[:, None] + np.arange(2)]
        seconds = references.event_seconds[voters]
        timelines = list_timelines(weights, events, seconds, matching.ends, spans, times)
        # A timeline counts for more if the cues agree with it on the label that was used last.
        was_last = self._hazards[1]
        agreement = np.append((self.matcher.twins * was_last).max(axis=1), 1 - was_last.max())
        factors = (agreement[timelines.previous] + _LEAST_HISTORY) ** self._weights.history_power
        weight = timelines.weight * factors
        return timelines._replace(weight=weight / weight.sum())

    @cached_property
    def _chances(self) -> Array:
        """Each node's chance of being next, and at the end the chance that none is to come."""
        matcher, weights, n_nodes = self.matcher, self._weights, len(self.matcher.names)
        is_still = min(matcher.still_seconds, matcher.seconds) > STILL_SECONDS
        if self._forest is None or is_still:
            return np.append(np.zeros(n_nodes), 1.0)
        (soon, was_last), timelines = self._hazards, self._timelines
        votes = _tally(timelines.nodes[:, 0], timelines.weight, n_nodes)
        # The cues scale an object's vote, and can also raise an object that has none.
        voted = votes[:-1] * (soon + _LEAST_SOON) ** weights.soon_power
        unvoted = _LEAST_VOTE * (soon + weights.unvoted_soon) ** weights.soon_power
        odds = (
            (voted + unvoted) ** weights.object_power
            * (matcher.twins @ votes[:-1] + _LEAST_VOTE) ** weights.label_power
            * (1 - was_last + _LEAST_FRESH) ** weights.fresh_power
        )
        none = weights.none_odds * (votes[-1] + _LEAST_VOTE) ** weights.none_power
        odds = np.append(odds * matcher.is_object, none)
        return odds / odds.sum()

    def _vote(self, candidates: Array, softness: float = _VOTE_SOFTNESS) -> tuple[Array, Array]:
        """Return the nearest candidates, and weights for them that sum to 1."""
        distance = self.matching.distance
        indices = np.flatnonzero(candidates & (distance < np.inf))
        if not len(indices):
            return indices, np.empty(0)
        voters = indices[distance[indices].argsort(kind="stable")[:N_VOTERS]]
        return voters, _soften(distance[voters], softness * self.spread)


def _tally(nodes: Array, weights: Array, n_nodes: int) -> Array:
    """Return each node's total weight, and at the end that of -1."""
    return np.bincount(nodes % (n_nodes + 1), weights, n_nodes + 1).astype(float)


def _soften(costs: Array, softness: float) -> Array:
    weights = np.exp((costs.min() - costs) / softness)
    return weights / weights.sum()


def _times(seconds: Array, weights: Array, cue_weight: float) -> Array:
    """Return the least, the median and the most seconds, from weighted guesses and the cues'."""
    seconds, weights = np.append(seconds, _SOON_SECONDS), np.append(weights, cue_weight + 1e-12)
    order = seconds.argsort()
    summed = weights[order].cumsum()
    times = seconds[order[summed.searchsorted(summed[-1] * np.array([0.1, 0.5, 0.9]))]]
    margin = _MARGIN_SHARE * max(times[1], 0) + _MARGIN_SECONDS
    return times[1] + _WIDEN * (times - times[1]) + margin * np.array([-1, 0, 1])
