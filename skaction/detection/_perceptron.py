"""A perceptron with one hidden layer, as plain arrays, and its training.

scikit-learn's trainer swallows Ctrl-C, and cannot vary its rows from one batch to the next.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from skaction._core import Array, part
from skaction._learn import Linear

BATCH = 256
#: Adam's greatest rate, the batches in which it rises to that, and its weight decay.
_RATE, _WARM_UP, _DECAY = 1e-2, 10, 0.3
#: The weight of the past in Adam's means of the gradient and of its square.
_KEEP_MEAN, _KEEP_SQUARE = 0.9, 0.99
#: The noise on each input in training.
_NOISE = 0.25


@part("Perceptron")
@dataclass(frozen=True)
class Perceptron:
    """Gives each row's probability of each output, with the same bits in any batch."""

    hidden_weights: Array
    hidden_biases: Array
    output_weights: Array
    output_biases: Array

    @classmethod
    def average(cls, members: Sequence[Self]) -> Self:
        """Return the one wider perceptron whose log odds are the mean of the members'."""
        return cls(
            np.hstack([member.hidden_weights for member in members]),
            np.hstack([member.hidden_biases for member in members]),
            np.vstack([member.output_weights for member in members]) / len(members),
            np.mean([member.output_biases for member in members], axis=0),
        )

    def __call__(self, rows: Array) -> Array:
        to_hidden, to_output = self._layers
        hidden = np.maximum(to_hidden(rows) + self.hidden_biases, 0)
        return _softmax(to_output(hidden) + self.output_biases)

    @cached_property
    def _layers(self) -> tuple[Linear, Linear]:
        return Linear(self.hidden_weights), Linear(self.output_weights)


class Trainer:
    """Minimises cross-entropy by Adam, at a rate that falls to 0 over ``n_batches``."""

    def __init__(
        self, sizes: tuple[int, int, int], n_batches: int, rng: np.random.Generator
    ) -> None:
        n_inputs, n_hidden, n_outputs = sizes
        shapes = [(n_inputs, n_hidden), (n_hidden,), (n_hidden, n_outputs), (n_outputs,)]
        self._weights = [np.zeros(shape, np.float32) for shape in shapes]
        for matrix in self._weights[::2]:
            matrix[:] = rng.normal(0, len(matrix) ** -0.5, matrix.shape)
        self._means, self._squares = ([0 * each for each in self._weights] for _ in range(2))
        # Drawing noise takes longer than a batch does, so batches take it from one table.
        self._noise = _NOISE * rng.standard_normal((4 * BATCH, n_inputs), np.float32)
        self._rng, self._n_batches, self._done = rng, n_batches, 0

    @property
    def perceptron(self) -> Perceptron:
        """The perceptron as it is now."""
        return Perceptron(*(each.copy() for each in self._weights))

    def train(self, rows: Array, outputs: Array, usable: Array, until: float) -> None:
        """Go on with the rows at ``usable``, until that share of the batches is done."""
        count = round(until * self._n_batches) - self._done
        picks = np.resize(self._rng.permutation(usable), (count, BATCH))
        for batch, first in zip(picks, self._rng.integers(3 * BATCH, size=count)):
            noisy = rows[batch] + self._noise[first : first + BATCH]
            self._update(gradients(self._weights, noisy, outputs[batch]))

    def _update(self, slopes: list[Array]) -> None:
        self._done += 1
        schedule = min(self._done / _WARM_UP, 1) * (1 - self._done / (self._n_batches + 1))
        rate = _RATE * schedule * (1 - _KEEP_SQUARE**self._done) ** 0.5
        for weights, slope, mean, square in zip(self._weights, slopes, self._means, self._squares):
            mean += (1 - _KEEP_MEAN) * (slope - mean)
            square += (1 - _KEEP_SQUARE) * (slope * slope - square)
            weights -= rate * (mean / (np.sqrt(square) + 1e-7) + _DECAY * weights)


def gradients(weights: Sequence[Array], rows: Array, outputs: Array) -> list[Array]:
    """Return the slopes of the mean cross-entropy, by a :class:`Perceptron`'s four arrays."""
    hidden_weights, hidden_biases, output_weights, output_biases = weights
    hidden = np.maximum(rows @ hidden_weights + hidden_biases, 0)
    errors = _softmax(hidden @ output_weights + output_biases)
    errors[np.arange(len(rows)), outputs] -= 1
    errors /= len(rows)
    blame = errors @ output_weights.T * (hidden > 0)
    return [rows.T @ blame, blame.sum(axis=0), hidden.T @ errors, errors.sum(axis=0)]


def _softmax(logits: Array) -> Array:
    # The bound keeps out denormal numbers, which are very slow.
    odds = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30))
    return odds / odds.sum(axis=1, keepdims=True)
