"""What the displays share: the optional import, axes, colours, and text that stays as typed."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from skaction._core import Array

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.gridspec import GridSpecBase

#: The classes' names, looked up by label.
DisplayLabels: TypeAlias = Sequence[object] | Mapping[Any, object]

# Okabe and Ito's colours, which stay apart under colour blindness.
BLUE, ORANGE, RED, GREY = "#0072B2", "#E69F00", "#D55E00", "#707070"
NAVY = "#00304D"
MARKERS = "os^Dv<>PX*"
#: A legend is laid out to fit a paper's column, in inches.
_COLUMN = 3.3


def require_matplotlib() -> None:
    """Say how to install matplotlib. Call it before long work, so that none is lost."""
    try:
        import matplotlib  # noqa: F401
    except ImportError as error:
        raise ImportError(
            "skaction.plotting needs matplotlib, which is in the plot extra: "
            'pip install "skaction[plot]"'
        ) from error


class Display:
    """Base of the displays. After ``plot``, ``ax_`` and ``figure_`` hold what was drawn on."""

    def _use(self, ax: "Axes | None", width: float, height: float) -> "Axes":
        """Return ``ax``, or without one the axes of a new figure of this size in inches."""
        require_matplotlib()
        if ax is None:
            import matplotlib.pyplot as plt

            _, ax = plt.subplots(figsize=(width, height), layout="constrained")
        self.ax_, self.figure_ = ax, ax.figure
        return ax


def add_legend(ax: "Axes", handles: Sequence["Artist"], names: Sequence[str]) -> None:
    """List the names as typed below the axes, where they cover no data at any size."""
    from matplotlib import rcParams
    from matplotlib.transforms import offset_copy

    figure, em = ax.figure.canvas.figure, rcParams["font.size"] * 0.833 / 72
    width = min(_COLUMN, figure.get_figwidth() * ax.get_position(original=True).width + 0.4)
    n_columns = max(1, int(width / (em * (0.55 * max(map(len, names)) + 4))))
    # matplotlib would leave out a name such as "_old".
    legend = ax.legend(
        handles,
        ["name"] * len(names),
        loc="upper right",
        ncols=n_columns,
        borderpad=0,
        frameon=False,
        fontsize="small",
        columnspacing=1,
        borderaxespad=0,
    )
    for text, name in zip(legend.get_texts(), names):
        text.set(text=name, **literal(name))
    drop = 4.6 * em
    legend.set_bbox_to_anchor((1, 0), offset_copy(ax.transAxes, figure, y=-drop))
    # Without a layout engine, nothing else makes space.
    if figure.get_layout_engine() is None and (place := ax.get_subplotspec()):
        cell = place.get_position(ax.figure)  # type: ignore[arg-type]  # or a subfigure
        needed = drop * figure.dpi + legend.get_window_extent().height
        lift = np.clip(needed / ax.figure.bbox.height - 0.1, 0, cell.height / 2)
        ax.set_position((cell.x0, cell.y0 + lift, cell.width, cell.height - lift))
        ax.set_in_layout(True)


def divide(
    ax: "Axes", n_rows: int, n_columns: int, heights: ArrayLike | None = None
) -> "GridSpecBase":
    """Return a grid in the place of a subplot."""
    if (place := ax.get_subplotspec()) is None:
        raise ValueError("ax must be a subplot, such as plt.subplots gives, as it is divided.")
    return place.subgridspec(n_rows, n_columns, height_ratios=heights)


def spaced(weights: Array, gap: float, places: ArrayLike | None = None) -> Array:
    """Return indices from the heaviest down, without those nearer than ``gap`` to a heavier one."""
    places = np.arange(len(weights)) if places is None else np.asarray(places)
    chosen: list[int] = []
    for index in np.argsort(-weights, kind="stable"):
        if (np.abs(places[chosen] - places[index]) >= gap).all():
            chosen.append(index)
    return np.array(chosen, dtype=np.intp)


def literal(*texts: object) -> dict[str, Any]:
    """Return the text properties under which users' words appear as typed.

    They turn off mathtext and TeX, and add installed fonts for letters that the current ones lack.
    """
    from matplotlib import rcParams
    from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

    families = list(rcParams["font.family"])
    missing = {ord(letter) for text in texts for letter in str(text) if letter > "~"}
    if missing:
        missing -= get_font(findfont(FontProperties())).get_charmap().keys()
    if missing:
        upright = (font for font in fontManager.ttflist if font.style == "normal")
        for font in sorted(upright, key=lambda font: (font.weight != 400, font.name)):
            if missing and (found := missing & _letters(font.fname)):
                families.append(font.name)
                missing -= found
    return {"parse_math": False, "usetex": False, "fontfamily": families}


@lru_cache(maxsize=64)
def _letters(path: str) -> frozenset[int]:
    """Return the code points that a font file can draw."""
    from matplotlib.font_manager import get_font

    try:
        font = get_font(path)
    except (OSError, RuntimeError):  # removed since it was listed, or a bitmap font
        return frozenset()
    # This one, which comes with matplotlib, draws every letter as a box.
    return frozenset(() if font.family_name.startswith("Last Resort") else font.get_charmap())


def name_of(label: object, display_labels: DisplayLabels | None) -> str:
    """Return the words for a class: itself, or what ``display_labels`` holds at it."""
    if display_labels is None:
        return str(label)
    if isinstance(display_labels, Mapping):
        return str(display_labels.get(label, label))
    if not isinstance(label, Integral) or not 0 <= int(label) < len(display_labels):
        raise ValueError(
            f"The label {label!r} is no index into the {len(display_labels)} display_labels. Give "
            "a dict from label to name, or leave display_labels out."
        )
    return str(display_labels[int(label)])
