"""What the displays share: the optional import, axes, colours, and text that stays as typed."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from numbers import Integral
from typing import Any

# Okabe and Ito's colours, which stay apart under colour blindness.
BLUE, ORANGE, RED, GREY = "#0072B2", "#E69F00", "#D55E00", "#707070"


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

    def _use(self, ax: Any, width: float, height: float) -> Any:
        """Return ``ax``, or without one the axes of a new figure of this size in inches."""
        require_matplotlib()
        if ax is None:
            import matplotlib.pyplot as plt

            _, ax = plt.subplots(figsize=(width, height), layout="constrained")
        self.ax_, self.figure_ = ax, ax.figure
        return ax


def literal(*texts: Any) -> dict[str, Any]:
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


def name_of(label: Any, display_labels: Sequence[Any] | Mapping[Any, Any] | None) -> str:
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
