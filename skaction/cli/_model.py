"""The saved model: fitted steps with the rate and the layout of the frames that they expect."""

import zipfile
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import skops.io
from sklearn.pipeline import Pipeline, make_pipeline

from skaction.cli._files import replacing
from skaction.cli._inputs import Layout
from skaction.detection import ActionDetector

#: Of the dict around the steps, which have their own format and migrations.
_FORMAT = 1
_TRUSTED_PACKAGES = ("skaction", "skaction.preprocessing")


class Model(NamedTuple):
    """A classifier or a detector, ready for new files."""

    pipeline: Pipeline
    fps: float | None
    layout: Layout

    @property
    def detects(self) -> bool:
        """Whether it finds segments in long recordings, or names whole clips."""
        return isinstance(self.pipeline[-1], ActionDetector)


def save(model: Model, path: Path) -> None:
    """Save the steps apart: scikit-learn does not promise that a later version loads a pipeline."""
    steps = [step for _, step in model.pipeline.steps]
    content = {"format": _FORMAT, "steps": steps, "fps": model.fps, **model.layout._asdict()}
    with replacing(path) as draft:
        skops.io.dump(content, draft, compression=zipfile.ZIP_DEFLATED)


def load(path: Path) -> Model:
    """Load a model, and refuse a file that names any code but the library's public classes."""
    no_model = ValueError(f"{path} is damaged, or no model that 'skaction fit' has saved.")
    try:
        named = skops.io.get_untrusted_types(file=path)
    except Exception as error:  # skops raises all kinds for what is not its format
        raise no_model from error
    if foreign := [name for name in named if not _is_own_class(name)]:
        raise ValueError(f"{path} is not loaded, because it could run other code: {foreign[:5]}.")
    try:
        content = skops.io.load(path, trusted=named)
        if content["format"] > _FORMAT:
            raise ValueError(f"{path} is from a later version. Upgrade skaction.")
        layout = Layout(*(content[field] for field in Layout._fields))
        return Model(make_pipeline(*content["steps"]), content["fps"], layout)
    except (KeyError, TypeError, IndexError, zipfile.BadZipFile) as error:
        raise no_model from error


def _is_own_class(name: str) -> bool:
    package, _, member = name.rpartition(".")
    if package not in _TRUSTED_PACKAGES:
        return False
    module = import_module(package)
    return member in module.__all__ and isinstance(getattr(module, member), type)
