"""Compiled code is reused where it is still right, and only there."""

import importlib.util
import os
import pickle
import sys
from itertools import count

import numba
import numpy as np
import pytest

from skaction._core import _jit
from tests.test_faults import run_python

CALLEE = """
from skaction._core import inline

@inline
def double(x):
    return 2 * x
"""
SETTINGS = """
from typing import NamedTuple

OFFSET = 100

class Pair(NamedTuple):
    first: float
    second: float
"""
CALLER = """
from skaction._core import kernel
from skaction._trial_callee import double
from skaction._trial_settings import OFFSET

@kernel
def total(pair):
    return double(pair.first) + OFFSET
"""
own_cache = pytest.mark.skipif(not _jit._IS_TESTED, reason="this numba keeps the code itself")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def run(tmp_path, monkeypatch, cache):
    """Install three files in a new place, call the kernel, and tell whether it was compiled."""
    installs = count()

    def run(callee=CALLEE, settings=SETTINGS):
        (folder := tmp_path / str(next(installs))).mkdir()
        for name, text in {"callee": callee, "settings": settings, "caller": CALLER}.items():
            (path := folder / f"{name}.py").write_text(text)
            spec = importlib.util.spec_from_file_location(f"skaction._trial_{name}", path)
            module = importlib.util.module_from_spec(spec)
            monkeypatch.setitem(sys.modules, spec.name, module)
            spec.loader.exec_module(module)
        result = module.total(sys.modules["skaction._trial_settings"].Pair(1.0, 5.0))
        return result, bool(module.total.stats.cache_misses)

    return run


@own_cache
def test_a_copy_of_the_same_sources_loads_the_code(run):
    assert [run(), run()] == [(102, True), (102, False)]


@own_cache
def test_a_change_in_another_file_is_never_missed(run):
    assert run() == (102, True)
    assert run(callee=CALLEE.replace("2 * x", "3 * x")) == (103, True)
    assert run(settings=SETTINGS.replace("100", "200")) == (202, True)
    swapped = SETTINGS.replace("first: float\n    second", "second: float\n    first")
    assert run(settings=swapped) == (110, True)


@own_cache
def test_a_folder_that_cannot_be_written_is_still_read(run, cache, monkeypatch):
    def refuse(*arguments, **options):
        raise PermissionError  # permissions would not stop root

    run()
    before = set(cache.rglob("*"))
    monkeypatch.setattr(os, "replace", refuse)
    assert run() == (102, False)
    assert run(settings=SETTINGS.replace("100", "200")) == (202, True)
    assert set(cache.rglob("*")) == before


@own_cache
def test_a_file_that_was_cut_short_is_replaced(run, cache):
    run()
    (saved,) = cache.rglob("*.nbc")
    saved.write_bytes(saved.read_bytes()[:100])
    assert [run(), run()] == [(102, True), (102, False)]


@own_cache
def test_a_kernel_is_pickled_by_name():
    from skaction._engine._distances import distances

    assert pickle.loads(pickle.dumps(distances)) is distances


def test_a_later_numba_gets_njit_and_a_cache_for_each_state_of_the_package(tmp_path):
    code = """
        import sys, numba
        numba.version_info = numba.version_info._replace(short=(99, 0))
        from skaction._core import _jit
        from skaction.alignment import frame_cost_matrix
        assert "skaction._core._compiler" not in sys.modules
        print(*frame_cost_matrix([[0, 0]], [[3, 4], [0, 1]])[0], _jit._package_digest())
    """
    *costs, digest = run_python(code, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}).split()
    assert np.array(costs, float).tolist() == [5, 1]
    saved = list(tmp_path.rglob("*.nbi"))
    assert saved
    assert all(digest in path.name for path in saved)
