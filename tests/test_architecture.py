import ast
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
#: A module imports only from its own package and from the lines below it. "_" is the private base.
LAYERS = [
    ["plotting"],
    ["evaluation"],
    ["streaming", "datasets"],
    ["prototypes", "patterns", "graphs", "io", "torch"],
    ["alignment", "preprocessing"],
    ["_"],
]
DEPTH = {package: depth for depth, layer in enumerate(LAYERS) for package in layer}
# Scene.to_networkx weighs its edges as the graph classifier does, and imports that when called.
EXCEPTIONS = {("skaction._scene", "skaction.graphs._networkx")}
MODULES = sorted(set(ROOT.glob("skaction/**/*.py")) - {ROOT / "skaction/__init__.py"})


def package_of(module):
    name = module.split(".")[1]  # a bare `import skaction` fails here, as it should
    return "_" if name.startswith("_") else name


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield node.module


def test_imports_run_one_way():
    upward = set()
    for path in MODULES:
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for other in imports(path):
            if other.split(".")[0] == "skaction":
                own, its = package_of(module), package_of(other)
                if its != own and DEPTH[its] <= DEPTH[own]:
                    upward.add((module, other))
    assert upward == EXCEPTIONS


def test_only_public_modules_of_scikit_learn_are_imported():
    found = {name for path in MODULES for name in imports(path) if name.startswith("sklearn")}
    assert found
    assert not [name for name in found if "._" in name]


def test_slow_libraries_are_imported_only_where_they_are_used():
    slow = {"torch", "matplotlib", "nltk", "networkx", "tslearn"}
    packages = ["", *(f".{name}" for name in DEPTH if name not in ("_", "torch", "plotting"))]
    code = "".join(f"from skaction{package} import *\n" for package in packages)
    command = [sys.executable, "-c", f"{code}import sys; print(*sys.modules)"]
    loaded = subprocess.check_output(command, cwd=ROOT, text=True).split()
    assert "skaction.graphs._gtf" in loaded
    assert not slow.intersection(loaded)
