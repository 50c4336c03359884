"""Only for opening a ``SceneStream`` of format 1, whose pickle names this class."""


class Tracks:
    """Takes the old attributes, which the migration reads."""
