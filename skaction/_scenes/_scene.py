"""The entities of one activity."""

import copy
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skaction._core import Saved, check_choice, check_number, public
from skaction._scenes._entity import Detection, Entity, check_entities
from skaction._scenes._networkx import to_networkx
from skaction._scenes._tracks import Tracks
from skaction._scenes._wordnet import Similarity

if TYPE_CHECKING:
    import networkx as nx


@public("skaction")
class Scene(Saved):
    """The joints and objects of one activity, tracked over the same frames.

    Parameters
    ----------
    entities : iterable of Entity
        The joints and objects. Their tracks have one length.
    fps : float
        Frames a second.
    up : {"+x", "-x", "+y", "-y", "+z", "-z"}, optional
        The direction against gravity: by default ``"-y"`` in 2-D, as in an image, and ``"+y"`` in
        3-D.
    scale : float, optional
        The unit of length, about a head's size, in the units of the tracks. By default it is
        measured on the head's box or else on the tracks, at each frame from the frames so far.

    Attributes
    ----------
    n_frames, n_dims : int
        The length of the tracks, and whether they are 2-D or 3-D.

    See Also
    --------
    Entity : One track.
    skaction.io.read_scene : Builds a scene from trackers' tables.
    GTFClassifier : Predicts the activity and the next objects.

    Examples
    --------
    >>> import numpy as np
    >>> from skaction import Entity, Scene
    >>> hand = Entity("hand_1", "hand", [[0, 0], [1, 1], [3, 2]], kind="joint")
    >>> cup = Entity("cup_1", "cup", [[np.nan, np.nan], [np.nan, np.nan], [4, 2]])
    >>> scene = Scene([hand, cup], fps=30)
    >>> scene
    Scene(hand_1, cup_1; 3 frames at 30 fps, 2-D)
    >>> scene.head(2)
    Scene(hand_1; 2 frames at 30 fps, 2-D)
    """

    _saved = ("entities", "n_frames", "n_dims", "fps", "up", "scale")

    def __init__(
        self,
        entities: Iterable[Entity],
        *,
        fps: float,
        up: str | None = None,
        scale: float | None = None,
    ) -> None:
        self.entities = tuple(entities)
        self.n_frames, self.n_dims = check_entities(self.entities)
        self.fps = check_number(fps, "fps", low=0, above=True)
        self.up = check_up(up, self.n_dims)
        self.scale = None if scale is None else check_number(scale, "scale", low=0, above=True)

    def head(self, n: int) -> Self:
        """Return what was known after some frames: entities not yet seen are left out.

        Parameters
        ----------
        n : int
            The number of frames to keep.

        Returns
        -------
        Scene
            The first ``n`` frames.
        """
        return self.between(0, check_number(n, "n", low=1, integer=True))

    def between(self, start: int, end: int) -> Self:
        """Return the frames ``start <= t < end``, with the entities that are seen in them.

        Parameters
        ----------
        start, end : int
            The first frame, and the one after the last.

        Returns
        -------
        Scene
            That stretch. It shares its arrays with this scene.
        """
        start = check_number(start, "start", low=0, high=self.n_frames - 1, integer=True)
        end = min(check_number(end, "end", low=start + 1, integer=True), self.n_frames)
        parts = (entity._between(start, end) for entity in self.entities)
        scene = copy.copy(self)
        scene.entities = tuple(part for part in parts if part.visible.any())
        scene.n_frames = end - start
        return scene

    def entity(self, name: str) -> Entity:
        """Look up an entity.

        Parameters
        ----------
        name : str
            Its name.

        Returns
        -------
        Entity
            The entity of that name.
        """
        for entity in self.entities:
            if entity.name == name:
                return entity
        raise KeyError(f"{self!r} has no entity named {name!r}.")

    def detections(self, frame: int) -> list[Detection]:
        """Return what is seen at one frame, as a ``SceneStream`` takes it.

        Parameters
        ----------
        frame : int
            The frame's index.

        Returns
        -------
        list of Detection
            One for each entity that is in view.
        """
        t = check_number(frame, "frame", low=0, high=self.n_frames - 1, integer=True)
        return [
            Detection(e.name, e.label, e.track[t], e.kind, None if e.size is None else e.size[t])
            for e in self.entities
            if not np.isnan(e.track[t, 0])
        ]

    def to_networkx(
        self,
        *,
        lam: float = 0.8,
        metric: str = "oe_dtw",
        gamma: float | str = "scale",
        synsets: Mapping[str, str] | None = None,
        similarity: Similarity | None = None,
    ) -> "nx.Graph":
        """Return the scene as a complete graph. An entity that is never seen has no edges.

        Parameters
        ----------
        lam, metric, gamma, synsets, similarity : optional
            As in :class:`~skaction.GTFClassifier`.

        Returns
        -------
        networkx.Graph
            Nodes are the entities' names, with ``label`` and ``kind``. An edge has ``motion``, the
            mean cost of aligning either track with the other; ``semantic``, one minus the labels'
            similarity; and ``weight = (1 - lam) * motion + lam * semantic``.
        """
        tracks = Tracks(self.fps, self.up, self.scale, each_name=True)
        return to_networkx(
            self.entities, self.n_frames, tracks, lam, metric, gamma, synsets, similarity
        )

    def __repr__(self) -> str:
        names = ", ".join(str(entity.name) for entity in self.entities) or "nothing seen"
        return f"Scene({names}; {self.n_frames} frames at {self.fps:g} fps, {self.n_dims}-D)"


def check_up(up: str | None, n_dims: int) -> str:
    """Return the direction against gravity, or its default."""
    if up is None:
        return "-y" if n_dims == 2 else "+y"
    return check_choice(up, "up", [sign + axis for axis in "xyz"[:n_dims] for sign in "+-"])


def check_scenes(X: object, *, n_dims: int | None = None, fitted: str = "X[0] is") -> list[Scene]:
    """Return ``X`` as a list of scenes that all have ``n_dims`` dimensions, or the first's."""
    if isinstance(X, Scene):
        raise ValueError("X is a single Scene, but it must hold scenes. Pass it as [scene].")
    scenes: list[Any] = list(X) if isinstance(X, Iterable) else [X]
    if not scenes:
        raise ValueError("X holds no scenes: at least one is required.")
    for index, scene in enumerate(scenes):
        if not isinstance(scene, Scene):
            raise ValueError(
                f"X[{index}] is a {type(scene).__name__}, but it must be a skaction.Scene. Wrap "
                "each track in an Entity, and the entities in a Scene."
            )
        n_dims = n_dims or scene.n_dims
        if scene.n_dims != n_dims:
            raise ValueError(
                f"X[{index}] is {scene.n_dims}-D, but {fitted} {n_dims}-D. Give every scene the "
                "same number of dimensions."
            )
    return scenes
