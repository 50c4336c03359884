"""What a matching says of the future: the activity, its end, and the objects to come."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from skaction._core import Array, public
from skaction.graphs._hazard import SOON_SECONDS, apply_trees
from skaction.graphs._matcher import Matcher, Matching

N_VOTERS = 12
#: Softness of the class probabilities and of the vote, as shares of the gap between the least
#: distance and the median one; and softness of a reference's "now", in alignment cost.
_CLASS_SOFTNESS, _VOTE_SOFTNESS, _NOW_SOFTNESS = 0.1, 0.25, 0.05
#: An event this far behind "now" in a reference may still be ahead in the query.
_SLACK_SECONDS = 0.2
#: Objects are listed if the chance that any is to come is this high: a missed one costs more than
#: one too many.
_LEAST_CHANCE = 0.3


@public("skaction.graphs")
class NextObject(NamedTuple):
    """An object that is expected to come into use.

    After n frames, it is expected at frame ``n + frames_until``. ``confidence`` is the chance that
    the labels are right up to and including this one.
    """

    name: str
    label: str
    frames_until: int
    seconds_until: float
    confidence: float


class _Timeline(NamedTuple):
    """One future that a reference suggests: the query's nodes in order of use, and how soon."""

    weight: float
    nodes: list[int]
    seconds: list[float]


def class_probabilities(distance: Array, codes: Array, n_classes: int) -> Array:
    """Return a softened minimum over each class's least distance."""
    least = np.full(n_classes, np.inf)
    np.minimum.at(least, codes, distance)
    return _soften(least, _CLASS_SOFTNESS * _spread(distance))


def remaining_frames(matcher: Matcher, matching: Matching, candidates: Array) -> float:
    """Return the frames that the nearest of the candidate references have left, on average."""
    voters, weights = _vote(matching.distance, candidates)
    left = matcher.references.seconds[voters] - matcher.reference_time(matching.now[voters])
    return float(weights @ np.maximum(left, 0) * matcher.observer.fps)


def next_objects(matcher: Matcher, matching: Matching, trees: dict[str, Array]) -> list[NextObject]:
    """Return the likeliest objects to come, each chosen given those before it."""
    tracks = matcher.observer
    timelines = list(_timelines(matcher, matching))
    labels = [label for _, label in matcher.labels]
    hazards = apply_trees(trees, matcher.cues)
    chances = _first_chances(timelines, hazards, matcher.is_object)
    if chances.sum() < _LEAST_CHANCE:
        return []
    found: list[NextObject] = []
    options = list(enumerate(chances.tolist()))
    confidence, frames, swap = 1.0, 1, {}
    while True:
        label, share = _heaviest((labels[node] if node >= 0 else None, w) for node, w in options)
        if label is None:
            return found
        node, _ = _heaviest((node, w) for node, w in options if node >= 0 and labels[node] == label)
        k = len(found)
        timelines = [t for t in timelines if len(t.nodes) > k and labels[t.nodes[k]] == label]
        if not found and timelines:  # the cues may have chosen a twin of the references' choice
            voted, _ = _heaviest((t.nodes[0], t.weight) for t in timelines)
            swap = {voted: node, node: voted}
        confidence *= share
        seconds = _median_seconds(timelines, k, 0.0 if found else hazards[node, 0])
        frames = max(frames, round(seconds * tracks.fps))
        found.append(
            NextObject(matcher.names[node], label, frames, frames / tracks.fps, confidence)
        )
        total = sum(t.weight for t in timelines)
        following = [(t.nodes[k + 1] if len(t.nodes) > k + 1 else -1, t.weight) for t in timelines]
        options = [(swap.get(node, node), w / total) for node, w in following] or [(-1, 1.0)]


def _timelines(matcher: Matcher, matching: Matching) -> Iterable[_Timeline]:
    """Yield the events to come, for each near reference and each place of "now" in it."""
    references = matcher.references
    times = matcher.reference_time(np.arange(references.most_steps))
    for r, weight in zip(*_vote(matching.distance, references.marked)):
        graph = references.graphs[r]
        nodes = matching.partner[references.starts[r] + graph["event_nodes"]]
        seconds, nodes = graph["event_seconds"][nodes >= 0], nodes[nodes >= 0].tolist()
        ends = matching.ends[references.step_starts[r] : references.step_starts[r + 1]]
        chance, now = _soften(ends, _NOW_SOFTNESS), times[: len(ends)]
        passed = seconds.searchsorted(now - _SLACK_SECONDS)
        moments = np.bincount(passed, chance * now)
        for k, share in enumerate(np.bincount(passed, chance).tolist()):
            if weight * share > 1e-6:
                ahead = seconds[k:] - moments[k] / share
                yield _Timeline(float(weight * share), nodes[k:], ahead.tolist())


def _first_chances(timelines: list[_Timeline], hazards: Array, is_object: Array) -> Array:
    """Return each node's chance of being next, from the references' vote and from its own cues.

    The cues scale the vote, and can also raise an object that has none. What the chances leave of 1
    is the chance that no object is to come.
    """
    votes = np.zeros(len(is_object) + 1)
    for timeline in timelines:
        votes[timeline.nodes[0] if timeline.nodes else -1] += timeline.weight
    soon, was_last = hazards.T
    odds = (votes[:-1] * (soon + 0.03) ** 1.4 + 0.05 * soon**1.4) * (1.02 - was_last) ** 1.2
    odds *= is_object
    return odds / (odds.sum() + 0.033 * (votes[-1] + 0.05))


def _median_seconds(timelines: list[_Timeline], k: int, soon: float) -> float:
    """Return the weighted median of the k-th events' times, and of "soon" by its odds."""
    guesses = [(t.seconds[k], t.weight) for t in timelines]
    guesses.append((SOON_SECONDS / 2, 1.5 * soon / (1.01 - soon)))
    seconds, weights = np.array(sorted(guesses)).T
    return float(seconds[weights.cumsum().searchsorted(weights.sum() / 2)])


def _heaviest(weighted: Iterable[tuple]) -> tuple:
    """Return the key of greatest total weight, and that total."""
    totals: dict = defaultdict(float)
    for key, weight in weighted:
        totals[key] += weight
    return max(totals.items(), key=lambda item: item[1])


def _vote(distance: Array, candidates: Array) -> tuple[Array, Array]:
    """Return the nearest candidates, and weights for them that sum to 1."""
    indices = np.flatnonzero(candidates & (distance < np.inf))
    if not len(indices):
        return indices, np.empty(0)
    voters = indices[distance[indices].argsort(kind="stable")[:N_VOTERS]]
    return voters, _soften(distance[voters], _VOTE_SOFTNESS * _spread(distance))


def _spread(distance: Array) -> float:
    """Return how far the median distance is above the least. Soft distances can be negative."""
    ordered = np.sort(distance[distance < np.inf])
    return max(ordered[len(ordered) // 2] - ordered[0], 1e-9)


def _soften(costs: Array, softness: float) -> Array:
    weights = np.exp((costs.min() - costs) / softness)
    return weights / weights.sum()
