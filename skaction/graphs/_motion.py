"""Only for opening a ``SceneStream`` of format 1, whose pickle names these classes."""


class Alignments:
    """Takes the old attributes, which the migration reads."""


class TrackPacks(tuple):
    """Takes the old fields."""

    def __new__(cls, *fields: object) -> "TrackPacks":
        return super().__new__(cls, fields)
