"""How a recording's fit to its class compares with that of held-out training recordings."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from skaction._core import Array, part
from skaction._learn._sampling import spread_picks

_MOST_KEPT = 512
#: A class's usual distance counts as if so many more of its recordings were like all the others.
_SHRINKAGE = 5
#: New people can differ more than the few in training did. So a distance is measured in a unit
#: that adds this share of the usual distance to the held-out recordings' own spread.
_USUAL_SHARE = 0.4
#: In that unit: the excess that is trusted by half, and the one that divides the odds by e.
_HALF_TRUST, _SOFTNESS = 1.4, 0.25


@part("Familiarity")
@dataclass(frozen=True, eq=False)
class Familiarity:
    """The distances of held-out prefixes from the class that they were given, at each check."""

    #: (n_checks, n_classes): each class's usual distance.
    usual: Array
    #: (n_checks, n_held_out): how far beyond that each one was, in ascending order.
    excess: Array

    @classmethod
    def empty(cls) -> Self:
        """Return the one that has nothing to compare with, and so trusts everything."""
        return cls(np.empty(0), np.empty(0))

    @classmethod
    def learn(cls, distances: Array, named: Array, n_classes: int) -> Self:
        """Learn from (n_recordings, n_checks) distances, and the classes that they are from."""
        usual = np.zeros((distances.shape[1], n_classes))
        for check, (own, codes) in enumerate(zip(distances.T, named.T) if len(named) else ()):
            middle = np.median(own)
            for code in np.unique(codes):
                members = own[codes == code]
                weight = len(members) / (len(members) + _SHRINKAGE)
                usual[check, code] = weight * (np.median(members) - middle)
            usual[check] += middle
        excess = np.sort(distances - usual[np.arange(len(usual)), named], axis=0)
        return cls(usual, np.ascontiguousarray(excess[spread_picks(len(excess), _MOST_KEPT)].T))

    def share_worse(self, distances: Array, named: Array, checks: Array) -> Array:
        """Return the share of held-out prefixes at the same check that fitted no better."""
        if not self.excess.size:
            raise ValueError(
                "The model holds no held-out recordings to compare with. If an older version saved "
                "it, fit it again. Else it needs two unlike recordings of a class."
            )
        excess = distances - self.usual[checks, named]
        return (self.excess[checks] >= excess[..., None]).mean(axis=-1)

    def trust(self, distances: Array, named: Array, checks: Array) -> Array:
        """Return 1 for a usual fit, falling to 0 far beyond what held-out recordings showed."""
        if not self.excess.size:
            return np.ones(distances.shape)
        last = self.excess.shape[1] - 1
        spread = self.excess[:, round(0.9 * last)] - self.excess[:, round(0.5 * last)]
        unit = spread + _USUAL_SHARE * np.abs(self.usual.mean(axis=1)) + 1e-12
        excess = (distances - self.usual[checks, named]) / unit[checks]
        return expit((_HALF_TRUST - excess) / _SOFTNESS)
