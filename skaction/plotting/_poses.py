"""Skeletons on the page."""

from typing import TYPE_CHECKING, Any

import numpy as np

from skaction._body import Skeleton, split_side
from skaction._core import Array, check_number
from skaction._scenes import check_up
from skaction.plotting._canvas import NAVY, ORANGE

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.transforms import Bbox

_SIDE_COLOURS = {"left": ORANGE, "right": NAVY, "": "#666666"}  # light, dark and between


def lay_flat(
    frames: Array, skeleton: Skeleton, up: str | None, azimuth: float, *, centred: bool = True
) -> Array:
    """Return (n_frames, n_nodes, 2) upright points, from a corner at 0.

    With ``centred``, each pose is brought to the same place sideways.
    """
    skeleton.count_dims(frames, "The recording")
    poses = skeleton.positions(frames)
    if np.isnan(poses).any(axis=2).all():
        raise ValueError("No joint is seen in the frames to draw. Choose other frames.")
    up = _guess_up(poses, skeleton) if up is None else check_up(up, poses.shape[2])
    axis = "xyz".index(up[1])
    ground = np.delete(poses, axis, axis=2)
    turn = np.radians(check_number(azimuth, "azimuth"))
    across = ground @ [np.cos(turn), np.sin(turn)] if ground.shape[2] == 2 else ground[..., 0]
    if centred:  # on the median joint, so that a limb that reaches out does not move the rest
        across = across - np.ma.median(np.ma.masked_invalid(across), axis=1).filled(0)[:, None]
    points = np.stack([across, poses[..., axis] * (1 if up[0] == "+" else -1)], axis=2)
    return points - np.nanmin(points, axis=(0, 1))


def frame_strip(ax: "Axes", poses: Array, count: int) -> Array:
    """Make room for so many poses side by side, and return the shift of each."""
    width, height = np.nanmax(poses, axis=(0, 1))
    pitch = max(1.2 * width, 0.4 * height) or 1.0
    height = height or pitch
    left = (width - pitch) / 2
    ax.update_datalim([(left, 0), (left + count * pitch, 1.05 * height)])
    ax.margins(0.02)
    # Widening the limits, unlike shrinking the box, leaves a layout its room for the labels.
    ax.set_aspect("equal", adjustable="datalim")
    if ax.get_axes_locator() is None:
        ax.set_axes_locator(_reset_limits)
    ax.set(yticks=[], xticks=pitch * np.arange(count) + width / 2)
    ax.spines[["top", "right", "left"]].set_visible(False)
    return np.outer(np.arange(count), [pitch, 0])


def _reset_limits(ax: Any, renderer: object) -> "Bbox":
    """Start each pass of a layout from the data's limits, which would otherwise only widen."""
    ax.autoscale_view()
    return ax.get_position(original=True)


def draw_pose(
    ax: "Axes",
    pose: Array,
    skeleton: Skeleton,
    colours: Any = None,
    *,
    width: float = 1.4,
    **dots: Any,
) -> tuple[Any, Any]:
    """Draw bones and joints, in one colour, one for each node, or else by side; return both."""
    from matplotlib.collections import LineCollection
    from matplotlib.colors import to_rgba_array

    if colours is None:
        colours = [_SIDE_COLOURS[split_side(name)[0]] for name in skeleton.nodes]
    colours, tree = np.broadcast_to(to_rgba_array(colours), (len(pose), 4)), skeleton.tree()
    # Nothing joins the two of a pair: their root is a mere midpoint.
    real = np.arange(len(pose)) != (tree[0, 0] if _is_pair(skeleton) else -1)
    tree = tree[real[tree[:, 0]]]
    style: dict[str, Any] = {"colors": colours[tree[:, 1]], "linewidth": width, "capstyle": "round"}
    bones = ax.add_collection(LineCollection(list(pose[tree]), **style))
    sizes = width**2 * np.where(_heads(skeleton), 18, 2.5) * real
    return bones, ax.scatter(*pose.T, **{"s": sizes, "c": colours, "lw": 0, "zorder": 3} | dots)


def _is_pair(skeleton: Skeleton) -> bool:
    return skeleton.root in skeleton.virtual and {name[:2] for name in skeleton.joints} == {
        "a_",
        "b_",
    }


def _heads(skeleton: Skeleton) -> Array:
    return np.array([name.lower().split("_")[-1] in ("head", "nose") for name in skeleton.nodes])


def _guess_up(poses: Array, skeleton: Skeleton) -> str:
    """Return the way to the head. It is never x, so that a person who lies down is drawn so."""
    root = poses[:, [skeleton.nodes.index(skeleton.root)]]
    rise = np.nansum(poses[:, _heads(skeleton)] - root, axis=(0, 1))
    axis = 1 + np.abs(rise[1:]).argmax()
    if rise[axis]:
        return ("+" if rise[axis] > 0 else "-") + "xyz"[axis]
    return check_up(None, poses.shape[2])
