"""The describer for what was learnt."""

from skaction._core import State
from skaction._features._bodies import Body
from skaction._features._describer import Describer
from skaction._features._signals import Signals


def make_describer(learnt: State) -> Describer:
    """Return the describer whose ``learnt`` this is."""
    return Body(learnt) if "skeleton" in learnt else Signals(learnt)
