"""How far to trust a classifier's scores after each number of frames."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize

from skaction._core import Array, part
from skaction._learn._sampling import spread_picks

_MAX_SHARPNESS, _MOST_HINT, _MOST_RECORDINGS = 100.0, 4.0, 512


def _check_shares(lengths: Array) -> Array:
    """Return the share of a recording that each of its (n_recordings, n_checks) lengths adds."""
    return np.diff(lengths, axis=1, prepend=0) / lengths[:, -1:]


@part("Sharpness")
@dataclass(frozen=True, eq=False)
class Sharpness:
    """At each check, the logits are ``factors * scores + hint_factors * hints``."""

    factors: Array
    hint_factors: Array

    @classmethod
    def fit(cls, scores: Array, hints: Array, codes: Array, lengths: Array) -> tuple[Self, float]:
        """Return the power law of length with the least log loss, and that loss.

        ``scores`` and ``hints`` are (n_recordings, n_checks, n_classes), after ``lengths`` frames.
        """
        # One imagined error keeps the factor finite where no answer is wrong (Platt, 1999).
        doubt, some = 1 / (len(codes) + 2), spread_picks(len(codes), _MOST_RECORDINGS)
        both, codes, lengths = np.array([scores[some], hints[some]]), codes[some], lengths[some]
        right = np.take_along_axis(both, codes[None, :, None, None], axis=3)[..., 0]
        wanted = (1 - doubt) * right + doubt * both.mean(axis=3)
        weights, usual = _check_shares(lengths) / len(codes), lengths.mean(axis=0)
        basis = np.column_stack([np.ones(len(usual)), np.log(usual / usual[-1])])

        def loss(law: Array) -> tuple[float, Array]:
            factors, mix = np.exp(basis @ law[:2]), np.array([1, law[2]])
            logits = factors[:, None] * (both[0] + law[2] * both[1])
            top = logits.max(axis=2)
            odds = np.exp(logits - top[..., None])
            totals = odds.sum(axis=2)
            expected = np.einsum("ihc,kihc->kih", odds, both) / totals
            slopes = factors * (weights * (expected - wanted)).sum(axis=1)
            value = weights * (top + np.log(totals) - factors * np.tensordot(mix, wanted, 1))
            return value.sum(), np.append(mix @ slopes @ basis, slopes[1].sum())

        most = np.log(_MAX_SHARPNESS)
        bounds = [(-most, most), (-1, 1), (0, _MOST_HINT)]
        best = minimize(loss, [1, 0, 0], jac=True, bounds=bounds, options={"ftol": 1e-7})
        factors = np.exp(basis @ best.x[:2])
        return cls(factors, best.x[2] * factors), float(best.fun)
