import pickle
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pytest

from skaction._core import from_plain, part, to_plain


@part("test.Span")
class Span(NamedTuple):
    start: int
    weights: np.ndarray


@part("test.Model")
@dataclass(frozen=True)
class Model:
    spans: list
    name: str

    @cached_property
    def total(self):
        return sum(span.weights.sum() for span in self.spans)


def test_nested_parts_become_plain_data_and_come_back():
    model = Model([Span(1, np.arange(3.0))], "a")
    assert model.total == 3
    plain = to_plain({"model": model})
    assert __name__.encode() not in pickle.dumps(plain)
    assert "total" not in plain["model"]
    loaded = from_plain(plain)["model"]
    assert (type(loaded.spans[0]), loaded.name, loaded.total) == (Span, "a", 3)


def test_a_loaded_part_owns_writable_arrays():
    weights = np.arange(3.0)
    weights.flags.writeable = False
    assert from_plain(to_plain(Span(0, weights))).weights.flags.writeable


def test_two_parts_cannot_share_a_name():
    with pytest.raises(TypeError, match=r"Two parts are called 'test\.Span'"):
        part("test.Span")(dict)
