"""Public docstrings describe every parameter and result, show a call, and name related ones."""

import dataclasses
import inspect
import re

import pytest
from numpydoc.docscrape import get_doc_object
from numpydoc.validate import Validator, validate

from tests.test_manual import PACKAGES, ROOT, public_items

pytestmark = pytest.mark.manual

#: numpydoc's codes: parameters that are missing, unknown or not described, and the same of results.
METHOD_CHECKS = {"GL08", "PR01", "PR02", "PR07", "RT01", "RT03"}
#: A public name also needs an example and a "See Also".
NAME_CHECKS = METHOD_CHECKS | {"EX01", "SA01"}


def faults(item, name, checks):
    errors = validate(get_doc_object(item))["errors"]
    return [f"{name}: {code} {message}" for code, message in errors if code in checks]


def record_faults(item, name):
    """A named tuple or dataclass may describe its fields as attributes, not as parameters."""
    doc = Validator(get_doc_object(item)).doc
    entries = [each for each in doc["Parameters"] + doc["Attributes"] if each.desc]
    described = {field for each in entries for field in each.name.split(", ")}
    fields = [field for field in inspect.signature(item).parameters if not field.startswith("_")]
    missing = [f"{name}: {field} is not described" for field in fields if field not in described]
    return missing + faults(item, name, {"GL08", "EX01", "SA01"})


def own_methods(cls):
    for name, method in inspect.getmembers(cls, inspect.isroutine):
        module = getattr(method, "__module__", None) or ""
        routing = name.startswith("set_") and name.endswith("_request")
        if module.startswith("skaction") and not name.startswith("_") and not routing:
            yield name, method


def all_faults(item, name):
    if not inspect.isclass(item):
        return faults(item, name, NAME_CHECKS)
    is_record = issubclass(item, tuple) or dataclasses.is_dataclass(item)
    found = record_faults(item, name) if is_record else faults(item, name, NAME_CHECKS)
    for method_name, method in own_methods(item):
        found += faults(method, f"{name}.{method_name}", METHOD_CHECKS)
    return found


@pytest.mark.parametrize("package", PACKAGES)
def test_public_docstrings_are_complete(package):
    items = public_items(package)
    found = [fault for name, item in items.items() for fault in all_faults(item, name)]
    assert not found, "\n".join(["", *found])


@pytest.mark.parametrize("package", PACKAGES)
def test_the_reference_lists_every_public_name(package):
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"^   ~skaction\.(?:\w+\.)?(\w+)$", page, re.MULTILINE))
    assert not public_items(package).keys() - listed


def test_an_incomplete_docstring_is_caught():
    def scale(x, factor):
        """Scale a number.

        Parameters
        ----------
        x : float
        """
        return x * factor

    codes = {fault.split()[1] for fault in all_faults(scale, "scale")}
    assert codes == {"PR01", "PR07", "RT01", "EX01", "SA01"}
