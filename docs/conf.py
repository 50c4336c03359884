"""Sphinx settings. Build with ``sphinx-build -W docs docs/_build``."""

from sphinx.application import Sphinx

project = "skaction"
copyright = "2027, the skaction developers"
extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
html_theme = "furo"
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_default_options = {"members": True, "inherited-members": True}
napoleon_use_param = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]
sphinx_gallery_conf = {
    "examples_dirs": "../examples/gallery",
    "gallery_dirs": "gallery",
    "backreferences_dir": "reference/uses",
    "doc_module": ("skaction",),
    "within_subsection_order": "FileNameSortKey",
    "capture_repr": (),
    "download_all_examples": False,
    "write_computation_times": False,
}


def skip_foreign(app: Sphinx, what: str, name: str, member: object, *_: object) -> bool | None:
    """Leave out what scikit-learn, PyTorch or Python add to a class: their own manuals have it."""
    source = getattr(member, "fget", None) or getattr(member, "func", member)
    own = (getattr(source, "__module__", None) or "").startswith("skaction")
    return None if own and (callable(member) or source is not member) else True


def setup(app: Sphinx) -> None:
    app.connect("autodoc-skip-member", skip_foreign)
