"""Everything that the docs show must run: docstrings, pages and example scripts."""

import doctest
import importlib
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

pytestmark = pytest.mark.manual

ROOT = Path(__file__).parents[1]
PACKAGES = (
    ["skaction"]
    + [f"skaction.{path.parent.name}" for path in sorted(ROOT.glob("skaction/[!_]*/__init__.py"))]
    + ["skaction.torch"]
)
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    path
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(path.read_text(encoding="utf-8"))
]
OPTIONAL = ("torch", "transformers", "cv2", "aeon")


def run(command, code, folder):
    for name in OPTIONAL:
        if re.search(
            rf"^(import|from) (skaction\.)?{name}\b", code, re.MULTILINE
        ) and not find_spec(name):
            pytest.skip(f"needs {name}")
    env = os.environ | {"PYTHONPATH": str(ROOT), "MPLBACKEND": "agg"}
    done = subprocess.run(
        [sys.executable, *command], cwd=folder, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("package", PACKAGES)
def test_public_names_have_docstrings_whose_examples_hold(package):
    if package == "skaction.torch":
        pytest.importorskip("torch")
    module, runner = importlib.import_module(package), doctest.DocTestRunner(verbose=False)
    for name in module.__all__:
        text = getattr(module, name).__doc__
        assert text, f"{package}.{name} has no docstring"
        runner.run(doctest.DocTestParser().get_doctest(text, {}, name, package, 0))
    assert runner.failures == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_code_in_a_page_runs(page, tmp_path):
    code = "\n".join(BLOCK.findall(page.read_text(encoding="utf-8")))
    (tmp_path / "page.py").write_text(code, encoding="utf-8")
    run(["page.py"], code, tmp_path)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_runs_on_generated_data(script, tmp_path):
    assert run([script], script.read_text(encoding="utf-8"), tmp_path).strip()
