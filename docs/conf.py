"""Sphinx settings. Build with ``sphinx-build -W docs docs/_build``."""

project = "skaction"
copyright = "2027, the skaction developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
html_theme = "furo"
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_mock_imports = ["torch"]
napoleon_use_ivar = True
