"""The tuned constants behind a model's answers. A model saves them, so defaults can change."""

from typing import NamedTuple


class Recipe(NamedTuple):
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
    #: Objects are listed if the chance that any is to come is this high, and one more if its label
    #: is this many times as likely as the end.
    least_chance: float = 0.5
    stop_odds: float = 2.0
    #: A first label that only the cues speak for loses this share of its confidence.
    unvoted_doubt: float = 0.5


FORMAT_1 = {
    "doubt": 0.0, "vote_softness": 0.25, "history_power": 0.0, "soon_power": 1.4,
    "object_power": 1.0, "label_power": 0.0, "fresh_power": 1.2, "unvoted_soon": 0.0,
    "none_odds": 0.033, "none_power": 1.0, "least_chance": 0.3, "stop_odds": 1.0,
    "class_softness": 0.1, "unvoted_doubt": 0.0,
}  # fmt: skip
