"""Finding MediaPipe's pose model, and refusing a MediaPipe that would report its use."""

import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import TypeAlias

from skaction._core import Array
from skaction.io._recording import Model

#: The path of MediaPipe's checked model, or the user's callable.
FoundModel: TypeAlias = str | Callable[[Array], object]

#: Later versions send Google reports of their use, and have no setting against it.
_LAST_SILENT = "0.10.33"
_URL = (
    "https://storage.googleapis.com/mediapipe-models/pose_landmarker/pose_landmarker_full/"
    "float16/1/pose_landmarker_full.task"
)
_SHA256 = "5134a3aad27a58b93da0088d431f366da362b44e3ccfbe3462b3827a839011b1"
_NETWORKS = {"pose_detector.tflite", "pose_landmarks_detector.tflite"}


@contextmanager
def needs_extra() -> Iterator[None]:
    """Say what to install, where a package or one of its system libraries is absent."""
    try:
        yield
    except (ImportError, OSError) as error:
        raise ImportError(
            f'Videos need the extra "pose" ({error}). In a clone, run pip install ".[pose]" for '
            "skaction[pose]. Linux also needs: apt-get install libegl1 libgl1 libgles2 libglib2.0-0"
        ) from error


def cache_folder() -> str:
    """Return the folder for the model and for the poses found in videos."""
    if folder := os.environ.get("SKACTION_CACHE"):
        return os.path.expanduser(folder)
    with needs_extra():
        import pooch
    return str(pooch.os_cache("skaction"))


def find_model(model: Model) -> FoundModel:
    """Return a callable as it is, and otherwise the path of MediaPipe's model."""
    if callable(model):
        return model
    _refuse_reporting_version()
    path = os.path.expanduser(model or os.environ.get("SKACTION_POSE_MODEL") or _fetch_model())
    try:
        with zipfile.ZipFile(path) as bundle:
            if _NETWORKS.issubset(bundle.namelist()):
                return path
    except zipfile.BadZipFile:
        pass
    raise wrong_model(path)


def wrong_model(path: str) -> ValueError:
    return ValueError(f"{path} is no .task file of MediaPipe's pose landmarker.")


def _refuse_reporting_version() -> None:
    """Judge by the package's metadata, so that none of a reporting version's code runs."""
    with needs_extra():
        installed = version("mediapipe")
    found, last = ([*map(int, re.findall(r"\d+", text)[:3])] for text in (installed, _LAST_SILENT))
    if found > last:
        raise ImportError(
            f"mediapipe {installed} is not started, because versions after {_LAST_SILENT} report "
            f'their use to Google. Run pip install "mediapipe=={_LAST_SILENT}".'
        )


def _fetch_model() -> str:
    with needs_extra():
        import pooch
    folder, name = cache_folder(), os.path.basename(_URL)

    def download(url: str, output_file: str, registry: object) -> None:
        print(f"Fetching Google's pose model (9 MB), this once, from {url}", file=sys.stderr)
        pooch.HTTPDownloader()(url, output_file, registry)

    try:
        return pooch.retrieve(_URL, f"sha256:{_SHA256}", name, folder, downloader=download)
    except (OSError, ValueError) as error:
        raise OSError(
            f"The pose model cannot be fetched ({error}). Download {_URL} and save it as "
            f"{os.path.join(folder, name)}, or name it in model= or SKACTION_POSE_MODEL."
        ) from error
