import ast
import graphlib
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[1]
#: A module imports only from its own package and from the lines below it.
LAYERS = [
    ["cli"],
    ["_warm_up"],
    ["plotting"],
    ["evaluation"],
    ["streaming", "datasets"],
    ["detection"],
    ["prototypes", "movement", "patterns", "graphs", "io", "torch"],
    ["alignment", "preprocessing"],
    ["_scenes", "_features"],
    ["_engine", "_body"],
    ["_learn"],
    ["_core"],
]
DEPTH = {package: depth for depth, layer in enumerate(LAYERS) for package in layer}
MODULES = sorted(set(ROOT.glob("skaction/**/*.py")) - {ROOT / "skaction/__init__.py"})


def package_of(path):
    return path.relative_to(ROOT).with_suffix("").parts[1]


def nodes(path):
    return ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def imports(path):
    for node in nodes(path):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield node.module


def imports_of_other_packages():
    for path in MODULES:
        for name in imports(path):
            top, *parts = name.split(".")
            if top == "skaction" and parts[0] != package_of(path):  # a bare import fails here
                yield path, parts


def test_imports_run_one_way():
    found = list(imports_of_other_packages())
    assert found
    assert not [(p, to) for p, to in found if DEPTH[to[0]] <= DEPTH[package_of(p)]]


def test_no_modules_import_each_other_in_a_circle():
    by_name = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in MODULES}

    def imported(path):
        for node in nodes(path):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                for inner in (f"{node.module}.{alias.name}" for alias in node.names):
                    yield inner if inner in by_name else node.module

    needs = {name.removesuffix(".__init__"): set(imported(path)) for name, path in by_name.items()}
    order = list(graphlib.TopologicalSorter(needs).static_order())  # raises, and names the circle
    assert order.index("skaction._engine._sweep") < order.index("skaction._engine")


def test_packages_meet_only_through_their_init():
    assert not [(path, to) for path, to in imports_of_other_packages() if len(to) > 1]


def test_no_package_touches_a_private_member_that_only_another_defines():
    defined, used = defaultdict(set), set()
    for path in MODULES:
        for node in nodes(path):
            if isinstance(node, ast.FunctionDef):
                defined[node.name].add(package_of(path))
            elif isinstance(node, ast.Attribute) and re.match(r"_[a-z]", node.attr):
                if getattr(node.value, "id", None) not in ("self", "cls"):
                    used.add((package_of(path), node.attr))
                elif isinstance(node.ctx, ast.Store):
                    defined[node.attr].add(package_of(path))
    assert used
    for name in "_fields", "_rebuild", "_reduce":  # members of NamedTuple and of numba, too
        defined.pop(name, None)
    assert not {(own, name) for own, name in used if defined[name] and own not in defined[name]}


def test_only_public_modules_of_scikit_learn_are_imported():
    found = {name for path in MODULES for name in imports(path) if name.startswith("sklearn")}
    assert found
    assert not [name for name in found if "._" in name]


def test_slow_libraries_are_imported_only_where_they_are_used():
    slow = {"torch", "matplotlib", "nltk", "networkx", "tslearn"}
    light = sorted({package_of(path) for path in MODULES} - {"torch", "plotting"})
    packages = ["", *(f".{name}" for name in light)]
    code = "".join(f"from skaction{package} import *\n" for package in packages)
    command = [sys.executable, "-c", f"{code}import sys; print(*sys.modules)"]
    loaded = subprocess.check_output(command, cwd=ROOT, text=True).split()
    assert "skaction.graphs._gtf" in loaded
    assert not slow.intersection(loaded)
