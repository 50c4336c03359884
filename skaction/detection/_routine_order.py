"""Which step comes next.

Each candidate step gets evidence of three kinds: how often it came next in like contexts, how that
changes with each other step that is done or not, and the vote of a forest. A conditional logit,
fitted on held-out runs, weighs the evidence and so calibrates it. Its weights are shared by all
candidates, which is why a few runs are enough for it.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from skaction._core import Array, part
from skaction._learn import Forest
from skaction.detection._routine_history import Histories, History

#: A context's rate starts from its wider context's, as if it had been seen so many times.
_CONTEXT_PRIOR, _PAIR_PRIOR = 2.0, 4.0
#: Added before the logarithm, so that no one kind of evidence can rule a step out.
_LEAST_RATE, _LEAST_VOTE = 1e-3, 0.03
#: The weight of a step falls by this factor with each step after it.
_FADING = 0.8
#: Candidates are paired with so many of the commonest steps.
_MOST_PARTNERS = 32
_N_TREES, _N_HELD_OUT_TREES, _MOST_LEAVES = 80, 16, 1000
#: How firmly the logit's weights are held to those that they start from.
_PENALTY = 10.0
#: Held-out histories times candidates that are enough for the logit; and the size of a batch.
_ENOUGH_CELLS, _BATCH_CELLS = 60_000, 20_000


class _Context(NamedTuple):
    """A way to group (history, candidate) pairs."""

    name: str
    #: The context that it narrows down.
    wider: str | None
    #: The logit's weight for it, before any data.
    weight: float = 0.0


_CONTEXTS = (
    _Context("any", None),
    _Context("last", "any"),
    _Context("last two", "last", 0.17),
    _Context("last three", "last two"),
    _Context("times done", "any"),
    _Context("age", "any"),
    _Context("last, done", "last", 0.17),
    _Context("last two, done", "last, done", 0.17),
    _Context("last and its count, times done", "last, done"),
)
_FOREST_WEIGHT = 0.6
#: A candidate's partner is not done, done since the candidate, or done before it; and the
#: candidate is done or not.
_N_RELATIONS = 6


def _context_keys(seen: Histories) -> Array:
    """Return a number for each context, history and candidate, equal where all three match."""
    width = seen.counts.shape[1]
    last, second, third = seen.recent.T[:, :, None]
    last_two = last * width + second
    done, times = seen.counts > 0, np.minimum(seen.counts, 3)
    own_count = np.minimum(np.take_along_axis(seen.counts, last, axis=1), 4)
    values = {
        "any": 0,
        "last": last,
        "last two": last_two,
        "last three": last_two * width + third,
        "times done": times,
        "age": np.where(done, np.minimum(seen.ages, 6), 7),
        "last, done": last * 2 + done,
        "last two, done": last_two * 2 + done,
        "last and its count, times done": (last * 5 + own_count) * 4 + times,
    }
    keys = np.empty((len(_CONTEXTS), *done.shape), np.int64)
    for index, context in enumerate(_CONTEXTS):
        keys[index] = values[context.name] * len(_CONTEXTS) + index
    return keys * width + np.arange(width)


def _pair_cells(seen: Histories, partners: Array) -> Array:
    """Return, for each history, candidate and partner, its cell in a flat table of relations."""
    ages, partner_ages = seen.ages[:, :, None], seen.ages[:, None, partners]
    relation = np.isfinite(partner_ages) * (1 + (partner_ages >= ages)) + 3 * np.isfinite(ages)
    return np.arange(relation[0].size).reshape(relation.shape[1:]) * _N_RELATIONS + relation


def _forest_rows(seen: Histories) -> Array:
    codes = np.arange(seen.counts.shape[1])
    named = np.column_stack([seen.recent, seen.follower])[:, :, None] == codes
    columns = [named.reshape(len(named), -1), seen.counts, _FADING**seen.ages, seen.length]
    return np.column_stack(columns).astype(np.float32)


def _batches(seen: Histories) -> Iterator[slice]:
    size = max(1, _BATCH_CELLS // seen.counts.shape[1])
    return (slice(first, first + size) for first in range(0, len(seen.length), size))


@part("StepEvidence")
@dataclass(frozen=True)
class _Evidence:
    """What the training runs say of each candidate."""

    #: Sorted, with how often each was met, and how often its candidate then came next.
    keys: Array
    trials: Array
    hits: Array
    partners: Array
    #: By pair cell, the logarithm of the factor by which the relation changes a candidate's rate.
    pair_lifts: Array
    forest: Forest
    forest_codes: Array

    @classmethod
    def fit(
        cls, seen: Histories, following: Array, n_trees: int, seed: int, n_jobs: int | None
    ) -> Self:
        from sklearn.ensemble import ExtraTreesClassifier

        width, contexts = seen.counts.shape[1], _context_keys(seen)
        keys, trials = np.unique(contexts, return_counts=True)
        came = contexts[:, np.arange(len(following)), following].ravel()
        hits = np.bincount(np.searchsorted(keys, came), minlength=len(keys))
        times_next = np.bincount(following, minlength=width)[:-1]
        partners = np.argsort(-times_next, kind="stable")[:_MOST_PARTNERS]
        trees = ExtraTreesClassifier(
            n_trees,
            max_features=0.3,
            min_samples_leaf=2,
            max_leaf_nodes=_MOST_LEAVES,
            random_state=seed,
            n_jobs=n_jobs,
        )
        with warnings.catch_warnings():  # in a few runs, most rows are of different steps
            warnings.filterwarnings("ignore", "The number of unique classes")
            codes = trees.fit(_forest_rows(seen), following).classes_
        lifts = _fit_pair_lifts(seen, following, partners)
        forest = Forest.from_trees(trees.estimators_)
        return cls(
            keys, trials.astype(np.int32), hits.astype(np.int32), partners, lifts, forest, codes
        )

    def of(self, seen: Histories) -> Array:
        """Return (n_histories, n_candidates, n_kinds): the contexts first, the forest last."""
        codes, keys = np.arange(seen.counts.shape[1]), _context_keys(seen)
        found = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        known = self.keys[found] == keys
        rates: dict[str | None, Array | float] = {None: 1 / len(codes)}
        for context, hits, trials in zip(
            _CONTEXTS, self.hits[found] * known, self.trials[found] * known
        ):
            rates[context.name] = _smooth(hits, trials, rates[context.wider], _CONTEXT_PRIOR)
        lifts = self.pair_lifts[_pair_cells(seen, self.partners)]
        votes = np.zeros(seen.counts.shape)
        votes[:, self.forest_codes] = self.forest.predict(_forest_rows(seen))
        kinds = [
            *(np.log(rates[context.name] + _LEAST_RATE) for context in _CONTEXTS),
            lifts.min(axis=2),
            lifts.max(axis=2),
            3 * lifts.mean(axis=2),
            seen.counts > 0,
            seen.ages == 0,
            seen.ages == 1,
            _FADING**seen.ages,
            seen.follower[:, None] == codes,
            np.broadcast_to(codes == codes[-1], votes.shape),
            np.log(votes + _LEAST_VOTE),
        ]
        return np.stack(kinds, axis=2)


def _smooth(hits: Array, trials: Array, prior: Array | float, strength: float) -> Array:
    return (hits + strength * prior) / (trials + strength)


def _fit_pair_lifts(seen: Histories, following: Array, partners: Array) -> Array:
    width = seen.counts.shape[1]
    hits, trials = np.zeros((2, width * len(partners) * _N_RELATIONS))
    for batch in _batches(seen):
        cells = _pair_cells(seen.take(batch), partners)
        came = cells[np.arange(len(cells)), following[batch]]
        trials += np.bincount(cells.ravel(), minlength=len(trials))
        hits += np.bincount(came.ravel(), minlength=len(hits))
    hits, trials = (each.reshape(width, len(partners), 2, -1) for each in (hits, trials))
    overall = np.bincount(following, minlength=width)[:, None, None, None] + 1.0
    overall /= overall.sum()
    by_done = [each.sum(axis=3, keepdims=True) for each in (hits, trials)]
    usual = _smooth(by_done[0], by_done[1], overall, _CONTEXT_PRIOR)
    return np.log(_smooth(hits, trials, usual, _PAIR_PRIOR) / usual).ravel()


@part("StepOrder")
@dataclass(frozen=True)
class Order:
    """The probability of each next step, and of the end, after a history."""

    evidence: _Evidence
    weights: Array

    @classmethod
    def fit(
        cls, seen: Histories, following: Array, folds: Array, seed: int, n_jobs: int | None
    ) -> Self:
        """Learn from histories and the step ``following`` each. A fold is held out at a time."""
        held_out, answers = [], []
        wanted = max(1, _ENOUGH_CELLS // seen.counts.shape[1])
        for fold in np.unique(folds):
            if wanted:
                rows, others = np.flatnonzero(folds == fold)[:wanted], folds != fold
                rest = seen.take(others), following[others]
                evidence = _Evidence.fit(*rest, _N_HELD_OUT_TREES, seed, n_jobs)
                held_out.append(evidence.of(seen.take(rows)))
                answers.append(following[rows])
                wanted -= len(rows)
        weights = _fit_logit(np.concatenate(held_out), np.concatenate(answers))
        return cls(_Evidence.fit(seen, following, _N_TREES, seed, n_jobs), weights)

    def probabilities(self, histories: Sequence[History]) -> Array:
        """Return (n_histories, n_steps + 1), with the end last."""
        seen = Histories.stack(histories)
        # Not a matrix product, whose last bits depend on the other rows of the batch.
        scores = [
            (self.evidence.of(seen.take(batch)) * self.weights).sum(axis=2)
            for batch in _batches(seen)
        ]
        return softmax(np.vstack(scores), axis=1)


def _fit_logit(evidence: Array, answers: Array) -> Array:
    start = np.zeros(evidence.shape[2])
    start[: len(_CONTEXTS)] = [context.weight for context in _CONTEXTS]
    start[-1] = _FOREST_WEIGHT
    flat = evidence.reshape(-1, len(start))
    chosen = np.arange(len(answers)) * evidence.shape[1] + answers
    observed = flat[chosen].sum(axis=0)

    def loss(weights: Array) -> tuple[float, Array]:
        logs = log_softmax((flat @ weights).reshape(len(answers), -1), axis=1).ravel()
        shift = weights - start
        gradient = np.exp(logs) @ flat - observed + 2 * _PENALTY * shift
        return _PENALTY * shift @ shift - logs[chosen].sum(), gradient

    return minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 50}).x
