"""How a model weighs its evidence. It saves these numbers, so that the defaults can change."""

from dataclasses import dataclass

from skaction._core import part


@part("GraphEvidenceWeights")
@dataclass(frozen=True)
class EvidenceWeights:
    """The powers and odds were fitted by likelihood to held-out people's next objects."""

    #: The class probabilities' softness, as shares of the distances' spread and of the least one.
    class_softness: float = 0.06
    doubt: float = 0.08
    #: The softness of the references' vote on objects, and the weight of a reference's agreement
    #: with the cues on the last object.
    vote_softness: float = 0.4
    history_power: float = 1.0
    #: The weight of each kind of evidence for the first object: the cues' "soon", the vote and the
    #: cues together, the vote for its label, and not being the last one used.
    soon_power: float = 6.3
    object_power: float = 0.33
    label_power: float = 0.45
    fresh_power: float = 0.45
    #: The least "soon" of an object that has no vote.
    unvoted_soon: float = 0.03
    #: The odds that no object is to come, if all references say so, and how they follow the vote.
    none_odds: float = 0.017
    none_power: float = 1.06
    #: A first label that only the cues speak for loses this share of its confidence.
    unvoted_doubt: float = 0.5
