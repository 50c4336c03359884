"""Scenes: their entities, how those are followed, and what their labels mean."""

from skaction._scenes._events import find_events
from skaction._scenes._observer import Observer
from skaction._scenes._options import check_lam, check_metric, choose_gamma, choose_step
from skaction._scenes._scene import Detection, Entity, Scene, check_scenes, check_up
from skaction._scenes._tracks import (
    HAND,
    NODE,
    OBJECT,
    Frames,
    Tracks,
    distance,
    find_rows,
    gap,
    nearest_objects,
)
from skaction._scenes._wordnet import (
    Similarity,
    check_semantics,
    dissimilarities,
    find_synset,
    label_similarity,
)
