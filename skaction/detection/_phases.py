"""A small perceptron that tells, from the recent past, which phase of which action a step is in."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier

from skaction._core import Array, State, kernel
from skaction._learn import Linear

#: The steps over which each of a cascade of averages forgets, and the directions that they take.
_TIMES, _N_AVERAGED, _N_ENERGIES = (2.0, 3.5, 6.0, 12.0), 32, 16
_HIDDEN, _BATCH, _EPOCHS, _RATE, _ALPHA = 192, 256, 8, 5e-3, 0.01
#: How far training rows are varied: each value, and each take's size and place on each direction.
_NOISE, _GAIN, _OFFSET = 0.3, 0.15, 0.4
#: No state is less likely than this, so that a few odd steps cannot break an action.
_FLOOR = 1e-3


def learn_phases(
    takes: Sequence[tuple[Array, Array]], spreads: Array, n_states: int, n_rows: int, rng: Any
) -> State:
    """Return what :class:`Phases` takes, from points and their states, which are -1 if unknown."""
    scale = (1 / np.sqrt((spreads + 0.02) * spreads.mean())).astype(np.float32)
    rates = 1 / np.array(_TIMES, np.float32)
    widths = min(_N_AVERAGED, len(spreads)), min(_N_ENERGIES, len(spreads))
    learnt: State = {"scale": scale, "rates": rates, "widths": widths}
    states = np.concatenate([own for _, own in takes])
    # A long activity, or the background, must not drown a brief gesture.
    chances = (states >= 0) * np.bincount(states + 1)[states + 1] ** -0.5
    network = MLPClassifier(
        (_HIDDEN,), alpha=_ALPHA, batch_size=_BATCH, learning_rate_init=_RATE, random_state=0
    )
    firsts, late = np.cumsum([0, *(len(own) for _, own in takes[:-1])]), []
    for epoch in range(_EPOCHS):
        picks, rows = np.sort(rng.choice(len(states), n_rows, p=chances / chances.sum())), []
        for (points, _), first, own in zip(
            takes, firsts, np.split(picks, picks.searchsorted(firsts[1:]))
        ):
            if len(own):  # as if by another performer
                gain, offset = rng.normal([[1], [0]], [[_GAIN], [_OFFSET]], (2, len(scale)))
                varied = points * gain * rng.lognormal(0, _GAIN) + offset * spreads
                rows.append(_with_past(learnt, None, varied.astype(np.float32))[1][own - first])
        table = np.concatenate(rows)
        table += _NOISE * rng.standard_normal(table.shape, np.float32)
        network.partial_fit(table, states[picks], classes=np.arange(n_states))
        if epoch >= _EPOCHS // 2:
            late.append([each.copy() for each in network.coefs_ + network.intercepts_])
    # The mean of the late weights is steadier than the last ones.
    first, second, *biases = (np.mean(each, axis=0) for each in zip(*late))
    return learnt | {"weights": [first, second], "biases": biases}


class Phases:
    """Gives each step's probability of each state, with the same bits in any batch."""

    def __init__(self, learnt: State) -> None:
        self._learnt = learnt | {"rates": np.array(learnt["rates"])}
        self._hidden, self._output = (Linear(each) for each in learnt["weights"])

    def step(self, state: Any, points: Array) -> tuple[Any, Array]:
        """Return the next state, and the probabilities."""
        state, rows = _with_past(self._learnt, state, points)
        first, second = self._learnt["biases"]
        return state, _softmax(self._output(np.maximum(self._hidden(rows) + first, 0)) + second)


def _with_past(learnt: State, state: Any, points: Array) -> tuple[Array, Array]:
    points, (n_averaged, n_energies) = points * learnt["scale"], learnt["widths"]
    if state is None:
        state = np.zeros((2, len(learnt["rates"]), n_averaged), np.float32)
        state[0] = points[0, :n_averaged]
    state = np.array(state)
    return state, _average(points, learnt["rates"], n_energies, state)


@kernel
def _average(points: Array, rates: Array, n_energies: int, past: Array) -> Array:
    """Follow each point by how each average differs from the faster one, and by its mean size."""
    means, energies, width = past[0], past[1], points.shape[1]
    out = np.empty((len(points), width + len(rates) * (means.shape[1] + n_energies)), np.float32)
    for t in range(len(points)):
        for k in range(width):
            out[t, k] = points[t, k]
        at = width
        for level, rate in enumerate(rates):
            for k in range(means.shape[1]):
                gap = (means[level - 1, k] if level else points[t, k]) - means[level, k]
                means[level, k] += rate * gap
                energies[level, k] += rate * (abs(points[t, k] - means[0, k]) - energies[level, k])
                out[t, at + k] = gap
            at += means.shape[1]
            for k in range(n_energies):
                out[t, at + k] = 2 * energies[level, k]
            at += n_energies
    return out


@kernel
def _softmax(logits: Array) -> Array:
    for row in logits:
        top, total = row.max(), 0.0
        for k in range(len(row)):
            row[k] = np.exp(row[k] - top)
            total += row[k]
        for k in range(len(row)):
            row[k] = row[k] / total + _FLOOR
    return logits
