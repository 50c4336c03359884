"""Scenes as graphs: label similarity, edit distance, activities and next objects."""

from skaction._scenes import find_synset, label_similarity
from skaction.graphs._active import mark_active
from skaction.graphs._future import STILL_SECONDS, NextObject, Outlook  # noqa: F401, for streams
from skaction.graphs._gtf import Explanation, Follower, GTFClassifier  # noqa: F401
from skaction.graphs._matcher import Query  # noqa: F401
from skaction.graphs._migrations import query_from_format_1, query_from_format_2  # noqa: F401

__all__ = [
    "Explanation",
    "GTFClassifier",
    "NextObject",
    "find_synset",
    "label_similarity",
    "mark_active",
]
