"""Scenes as graphs: label similarity, edit distance, activities and next objects."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
