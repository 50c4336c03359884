"""The joints and moments behind an answer."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from skaction._body import Skeleton
from skaction._core import (
    Array,
    RecordingsLike,
    as_floats,
    check_number,
    check_recording,
    frame_columns,
    public,
    split_recordings,
)
from skaction.evaluation import Evidence, explain
from skaction.plotting._canvas import (
    GREY,
    NAVY,
    Display,
    DisplayLabels,
    divide,
    literal,
    name_of,
    spaced,
)
from skaction.plotting._poses import draw_pose, frame_strip, lay_flat

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: From against, through nothing, to for. It darkens all the way, so that grey keeps the sign.
_SCALE = ("#FFFA96", "#B4B4B4", NAVY)
_MOST_NAMES, _NAME_INCHES = 25, 0.1


@public("skaction.plotting")
class ExplanationDisplay(Display):
    """Evidence by joint and frame, under the skeleton at the moments that tell most.

    Dark speaks for the answer and light against it. Beside each pose, the matched prototype's
    stands in grey. Without a skeleton, the feature that tells most is drawn over time instead.

    Parameters
    ----------
    evidence : Evidence
        One item of what :func:`~skaction.evaluation.explain` returns.
    recording : array-like
        The recording that it explains. Lost joints are left out.
    X_train : recordings, optional
        Those that the model was fitted on. One that keeps no raw frames needs them to show its
        prototype.
    up : str, optional
        As in :class:`PatternDisplay`.
    display_labels : sequence or dict, optional
        The classes' names, looked up by label, such as a loader's ``target_names``.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure
        The axes are the map's.
    top_ax_ : matplotlib Axes
        The axes of the poses.
    image_ : AxesImage
        The map of evidence.
    moments_ : ndarray
        The frames that are marked.

    See Also
    --------
    skaction.evaluation.explain : Compute the evidence.

    Examples
    --------
    >>> from skaction import NearestPrototypeClassifier
    >>> from skaction.plotting import ExplanationDisplay
    >>> model = NearestPrototypeClassifier().fit([[0, 0, 1], [0, 0, -1]], ["up", "down"])
    >>> print(ExplanationDisplay.from_estimator(model, [0, 0, 0.9]).evidence.label)
    up
    """

    def __init__(
        self,
        *,
        evidence: Evidence,
        recording: ArrayLike,
        X_train: RecordingsLike | None = None,
        up: str | None = None,
        display_labels: DisplayLabels | None = None,
    ) -> None:
        self.evidence = evidence
        self.recording = recording
        self.X_train = X_train
        self.up = up
        self.display_labels = display_labels

    @classmethod
    def from_estimator(
        cls,
        estimator: BaseEstimator,
        recording: ArrayLike,
        *,
        against: object = None,
        ax: "Axes | None" = None,
        **options: Any,
    ) -> Self:
        """Explain a recording, and draw that.

        Parameters
        ----------
        estimator, against
            As in :func:`~skaction.evaluation.explain`.
        recording, **options
            As in the constructor.
        ax : matplotlib Axes, optional
            The axes to draw on. By default, those of a new figure.

        Returns
        -------
        ExplanationDisplay
            The display, which has been drawn.
        """
        (evidence,) = explain(estimator, [recording], against=against)
        return cls.from_evidence(evidence, recording, ax=ax, **options)

    @classmethod
    def from_evidence(
        cls, evidence: Evidence, recording: ArrayLike, *, ax: "Axes | None" = None, **options: Any
    ) -> Self:
        """Draw an explanation that is already made.

        Parameters
        ----------
        evidence, recording, **options
            As in the constructor.
        ax : matplotlib Axes, optional
            The axes to draw on. By default, those of a new figure.

        Returns
        -------
        ExplanationDisplay
            The display, which has been drawn.
        """
        return cls(evidence=evidence, recording=recording, **options).plot(ax)

    def plot(self, ax: "Axes | None" = None, *, n_moments: int = 3, azimuth: float = 20) -> Self:
        """Draw the poses and the map.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            A subplot, which gives its upper part to the poses.
        n_moments : int, default=3
            How many poses to draw.
        azimuth : float, default=20
            Degrees by which 3-D poses are turned about the vertical.

        Returns
        -------
        self
            This display.
        """
        check_number(n_moments, "n_moments", low=1, integer=True)
        why, skeleton = self.evidence, self.evidence.skeleton
        frames = check_recording(self.recording, name="The recording", allow_nan=True, flat=False)
        values, rows = as_floats(why.evidence, "evidence"), frames.reshape(len(frames), -1)
        if values.ndim != 2 or len(values) != len(frames):
            raise ValueError(
                f"The evidence has shape {values.shape}, but the recording has {len(frames)} "
                "frames. Pass the recording that was explained."
            )
        sizes, matched = np.abs(np.nan_to_num(values)), self._matched(frames)
        telling = np.where(np.isnan(rows).all(axis=1), -1, sizes.sum(axis=1))
        self.moments_ = spaced(telling, len(frames) / (2 * n_moments))[:n_moments]
        self.moments_.sort()
        label, against = (name_of(each, self.display_labels) for each in (why.label, why.against))
        if skeleton is None:
            names = frame_columns([self.recording]) if rows.shape == values.shape else None
            names = names or [f"feature {k}" for k in range(values.shape[1])]
        else:
            names = list(skeleton.joints)
            shown = [each[self.moments_] for each in (frames, matched)]
            poses = lay_flat(_stand_together(shown, skeleton), skeleton, self.up, azimuth)

        ax = self._use(ax, 5, max(3.6, 2.4 * _NAME_INCHES * min(len(names), _MOST_NAMES)))
        from matplotlib.colors import LinearSegmentedColormap

        grid = divide(ax, 2, 1, heights=(1, 2))
        upper, lower = grid[0], grid[1]
        ax.set_subplotspec(lower)
        top = self.top_ax_ = self.figure_.add_subplot(upper, sharex=None if skeleton else ax)
        scale, most = LinearSegmentedColormap.from_list("evidence", _SCALE), sizes.max() or 1
        self.image_ = ax.imshow(
            values.T, cmap=scale, aspect="auto", interpolation="nearest", vmin=-most, vmax=most
        )
        named = spaced(
            sizes.sum(axis=0), len(names) * _NAME_INCHES * ax.figure.dpi / ax.bbox.height
        )
        ax.set_yticks(named, [names[k] for k in named], size="x-small", **literal(*names))
        ax.set_xlabel("Frame")
        bar = self.figure_.colorbar(self.image_, ax=ax, location="bottom", aspect=35, pad=0.02)
        bar.set_ticks([-most, 0, most], labels=["against", "no evidence", "for"], size="small")
        title = (
            f"{label},\nnot {against}" if len(label + against) > 28 else f"{label}, not {against}"
        )
        top.set_title(title, loc="right", size="medium", **literal(title))
        for moment in self.moments_:
            ax.axvline(moment, color="black", linewidth=0.6, linestyle=":")
        if skeleton is None:
            k = sizes.sum(axis=0).argmax()
            # Through a transformer, the evidence is for features that the recording does not hold.
            traces = (rows, matched) if rows.shape == values.shape else (values, values * np.nan)
            top.plot(traces[0][:, k], color=NAVY)
            top.plot(traces[1].reshape(len(rows), -1)[:, k], color=GREY, linestyle="--")
            top.set_ylabel(names[k], size="small", **literal(names[k]))
            top.tick_params(labelbottom=False)
        else:
            self._draw_poses(skeleton, poses, np.nan_to_num(values[self.moments_]) / most)
        return self

    def _matched(self, frames: Array) -> Array:
        """Return the prototype's frame that is matched to each frame, or NaN without one."""
        why, matched = self.evidence, self.evidence.matched
        if matched is None and self.X_train is not None and len(why.supporting):
            matched = split_recordings(self.X_train, name="X_train")[why.supporting[0]]
        if matched is None:
            return frames * np.nan
        matched = check_recording(
            matched, name="The prototype", width=frames[0].size, allow_nan=True
        )
        if np.shape(why.path) != (len(frames),) or np.max(why.path) >= len(matched):
            raise ValueError("The path does not fit the prototype. Is X_train what fit was given?")
        return matched[why.path].reshape(frames.shape)

    def _draw_poses(self, skeleton: Skeleton, poses: Array, shares: Array) -> None:
        """Draw each moment's pose by its joints' shares of the most evidence, then its match."""
        ax, n = self.top_ax_, len(shares)
        width, height = np.nanmax(poses, axis=(0, 1))
        # A match stands to the right, or below a pose as wide as two people or a push-up.
        columns = 1 if width > height or np.isnan(poses[n:]).all() else 2
        shifts = frame_strip(ax, poses, n * columns).reshape(n, columns, 2)
        below = (0, 1.15 * height * (columns == 1))
        shares = np.pad(shares, ((0, 0), (0, len(skeleton.nodes) - shares.shape[1])))
        for k, share in enumerate(shares):
            pose, colours = poses[k] + shifts[k, 0], self.image_.cmap(share / 2 + 0.5)
            draw_pose(ax, pose, skeleton, "black", width=1)
            dots = {"s": 30 * np.abs(share), "c": colours, "edgecolors": "black", "linewidths": 0.4}
            ax.scatter(*pose.T, zorder=4, **dots)
            draw_pose(ax, poses[n + k] + shifts[k, -1] - below, skeleton, "#B0B0B0", width=1)
        middles = ax.get_xticks().reshape(n, columns).mean(axis=1)
        ax.set_xticks(middles, [f"frame {t}" for t in self.moments_], size="small")
        ax.tick_params(length=0)


def _stand_together(shown: list[Array], skeleton: Skeleton) -> Array:
    """Join poses and their matches, which are moved to the same place if both are seen."""
    skeleton.count_dims(shown[0], "The recording")
    own, matched = (each.reshape(len(each), len(skeleton.joints), -1) for each in shown)
    offsets = np.ma.median(np.ma.masked_invalid(own - matched), axis=1, keepdims=True).filled(0)
    return np.concatenate([own, matched + offsets])
