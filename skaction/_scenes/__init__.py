"""Scenes: their entities, how those are followed, and what their labels mean."""

from skaction._scenes._cues import read_cues
from skaction._scenes._entity import Detection, Entity, Label, check_detections
from skaction._scenes._events import find_events
from skaction._scenes._migrations import observer_from_format_1, observer_from_format_2
from skaction._scenes._observer import Observer
from skaction._scenes._options import check_lam, check_metric, choose_gamma, choose_step
from skaction._scenes._records import (
    POINT,
    Row,
    as_numbers,
    carry_rows,
    distance,
    find_rows,
    gap,
    record,
    remoteness,
)
from skaction._scenes._scene import Scene, check_scenes, check_up
from skaction._scenes._tracks import HAND, NODE, OBJECT, Frames, Tracks
from skaction._scenes._wordnet import (
    Similarity,
    check_semantics,
    dissimilarities,
    find_synset,
    label_similarity,
)
