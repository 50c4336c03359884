"""Sphinx settings. Build with ``sphinx-build -W docs docs/_build``."""

project = "skaction"
copyright = "2027, the skaction developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
html_theme = "furo"
myst_heading_anchors = 3
autodoc_typehints = "none"
napoleon_use_param = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]
# scikit-learn adds these, and their docstrings link into its own manual.
_ROUTING = ", ".join(f"set_{method}_request" for method in ("fit", "score", "transform", "predict"))
autodoc_default_options = {"exclude-members": _ROUTING}
