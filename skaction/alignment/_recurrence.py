"""Only for opening a ``SceneStream`` of format 1, whose pickle names this class."""


class Rule:
    """Drops the old fields: the model makes its rule again."""

    def __new__(cls, *fields: object) -> "Rule":
        return super().__new__(cls)
