"""Everything that the docs show must run: docstrings, pages and example scripts."""

import doctest
import importlib
import re
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest
from sklearn import config_context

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


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """Work in an empty folder with no screen, and leave no figure or setting behind."""
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    with config_context(), matplotlib.rc_context():
        yield
    plt.close("all")


@pytest.fixture
def run(monkeypatch, capsys):
    """Run a file as a script. A new process for each would spend most of its time on imports."""

    def run(path):
        code = path.read_text(encoding="utf-8")
        for name in OPTIONAL:
            imported = re.search(rf"^(import|from) (skaction\.)?{name}\b", code, re.MULTILINE)
            if imported and not find_spec(name):
                pytest.skip(f"needs {name}")
        monkeypatch.setattr(sys, "argv", [str(path)])
        monkeypatch.syspath_prepend(path.parent)
        runpy.run_path(str(path), run_name="__main__")
        return capsys.readouterr().out

    return run


def public_items(package):
    """Return a package's names. The top level's are left to the packages that also have them."""
    if package == "skaction.torch":
        pytest.importorskip("torch")
    module = importlib.import_module(package)
    items = {name: getattr(module, name) for name in module.__all__}
    if package == "skaction":
        others = [importlib.import_module(each) for each in PACKAGES[1:-1]]
        return {
            name: item for name, item in items.items() if all(name not in m.__all__ for m in others)
        }
    return items


@pytest.mark.parametrize("package", PACKAGES)
def test_public_names_have_docstrings_whose_examples_hold(package):
    runner = doctest.DocTestRunner(verbose=False)
    for name, item in public_items(package).items():
        assert item.__doc__, f"{package}.{name} has no docstring"
        runner.run(doctest.DocTestParser().get_doctest(item.__doc__, {}, name, package, 0))
    assert runner.failures == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_the_code_in_a_page_runs(page, run, tmp_path):
    code = "\n".join(BLOCK.findall(page.read_text(encoding="utf-8")))
    (tmp_path / "page.py").write_text(code, encoding="utf-8")
    run(tmp_path / "page.py")


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_runs_on_generated_data(script, run):
    assert run(script).strip()
