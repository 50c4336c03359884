"""Building transformers of recordings from other transformers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from skaction._core import (
    Array,
    CausalTransformer,
    RecordingsLike,
    as_object_array,
    atomic_fit,
    check_number,
    check_one_each,
    check_recordings,
    flatten_steps,
    frame_feature_names,
    is_causal,
    is_scene,
    public,
    run_tasks,
    split_recordings,
    step_through,
    takes_nan,
)


@public("skaction.preprocessing")
class PerFrame(CausalTransformer):
    """Apply a scikit-learn transformer, such as ``PCA``, to each frame on its own.

    Parameters
    ----------
    transformer : transformer of 2-D arrays
        It is fitted on all training frames, each labelled as its recording is.
    n_jobs : int, optional
        Accepted as by every estimator; set it on ``transformer``.

    Attributes
    ----------
    transformer_ : transformer
        The fitted clone.

    See Also
    --------
    FrameUnion : Join the features of several transformers.

    Examples
    --------
    >>> from sklearn.decomposition import PCA
    >>> from skaction.datasets import make_gestures
    >>> from skaction.preprocessing import PerFrame
    >>> PerFrame(PCA(5)).fit_transform(make_gestures(6).data)[0].shape[1]
    5
    """

    _saved = ("transformer_",)

    def __init__(self, transformer: BaseEstimator, *, n_jobs: int | None = None) -> None:
        self.transformer = transformer
        self.n_jobs = n_jobs

    @property
    def allow_nan(self) -> bool:
        return takes_nan(getattr(self, "transformer_", self.transformer))

    @atomic_fit
    def fit(self, X: RecordingsLike, y: ArrayLike | None = None) -> Self:
        """Fit a clone of the transformer on all frames.

        Parameters
        ----------
        X : list of array-like
            Recordings, each (n_frames, n_features) or (n_frames, n_joints, n_dims).
        y : array-like of shape (len(X),), optional
            The recordings' labels, for transformers that need them.

        Returns
        -------
        self
            The transformer itself.
        """
        recordings = self._check_fit_input(X, allow_nan=self.allow_nan)
        if y is not None:
            check_one_each(y, "y", len(recordings))
            y = np.repeat(np.asarray(y), [len(frames) for frames in recordings], axis=0)
        self.transformer_ = clone(self.transformer).fit(np.concatenate(recordings), y)
        return self

    def step(self, state: None, frames: Array) -> tuple[None, Array]:
        """Transform a chunk of frames.

        Parameters
        ----------
        state : None
            For the next call.
            Nothing is remembered between chunks.
        frames : ndarray
            The next frames, along the first axis.

        Returns
        -------
        state : None
            For the next call.
        frames : ndarray of shape (n_frames, n_features_out)
            The transformed frames.
        """
        # A copy, since a transformer with copy=False would write into the caller's recording.
        rows = self.transformer_.transform(frames.reshape(len(frames), -1).copy())
        rows = rows.toarray() if hasattr(rows, "toarray") else rows
        return None, np.asarray(rows, dtype=np.float64).reshape(len(frames), -1)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Name the features of a transformed frame, as the transformer does.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of a frame's features; by default its DataFrame columns, or ``x0`` on.

        Returns
        -------
        ndarray of str
            One name for each column.
        """
        names = frame_feature_names(self, input_features)
        return self.transformer_.get_feature_names_out(names)

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.transformer)
        tags.target_tags.required = inner.target_tags.required
        tags.input_tags.positive_only = inner.input_tags.positive_only
        return tags


@public("skaction.preprocessing")
class FrameUnion(CausalTransformer):
    """Join the features of several transformers of recordings, frame by frame.

    It is causal if all its parts are. A part's parameters are named ``<name>__<parameter>``.

    Parameters
    ----------
    transformer_list : list of (str, transformer)
        A part may also be a pipeline, ``"passthrough"`` or ``"drop"``.
    transformer_weights : dict of str to float, optional
        Multiplies the named parts' features.
    n_jobs : int, optional
        Threads over the parts.

    Attributes
    ----------
    transformers_ : list of (str, transformer)
        The fitted clones.

    See Also
    --------
    PerFrame : Apply a scikit-learn transformer to each frame.

    Examples
    --------
    >>> from skaction.datasets import make_gestures
    >>> from skaction.preprocessing import FrameUnion, PoseFeatures
    >>> angles = PoseFeatures(skeleton="kinect_v1", features=["angles"])
    >>> union = FrameUnion([("joints", "passthrough"), ("angles", angles)])
    >>> union.fit_transform(make_gestures(6).data)[0].shape[1]
    76
    """

    _saved = ("transformers_", "weights_")

    def __init__(
        self,
        transformer_list: Sequence[tuple[str, Any]],
        *,
        transformer_weights: Mapping[str, float] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.transformer_list = transformer_list
        self.transformer_weights = transformer_weights
        self.n_jobs = n_jobs

    @property
    def _parts(self) -> list[Any]:
        """The parts as fitted, or else as given."""
        named = getattr(self, "transformers_", self.transformer_list)
        return [part for _, part in named if part != "drop"]

    @property
    def causal(self) -> bool:
        return all(map(is_causal, self._parts))

    @property
    def allow_nan(self) -> bool:
        chains = map(flatten_steps, self._parts)
        return all(chain and getattr(chain[0][1], "allow_nan", False) is True for chain in chains)

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """Return the parameters.

        Parameters
        ----------
        deep : bool, default=True
            Also list the parts, and their parameters.

        Returns
        -------
        dict
            The values, by name.
        """
        params = super().get_params(deep=False)
        for name, part in self.transformer_list if deep else ():
            inner = {} if isinstance(part, str) else part.get_params()
            params |= {name: part} | {f"{name}__{key}": value for key, value in inner.items()}
        return params

    def set_params(self, **params: object) -> Self:
        """Set parameters.

        Parameters
        ----------
        **params
            A part's name replaces that part.

        Returns
        -------
        self
            The transformer itself.
        """
        self.transformer_list = params.pop("transformer_list", self.transformer_list)  # type: ignore[assignment]
        if any(name in params for name, _ in self.transformer_list):
            self.transformer_list = [
                (name, params.pop(name, part)) for name, part in self.transformer_list
            ]
        return super().set_params(**params)

    @atomic_fit
    def fit(self, X: Iterable[object], y: ArrayLike | None = None) -> Self:
        """Fit a clone of each part.

        Parameters
        ----------
        X : list of array-like or of Scene
            Recordings or scenes, as the parts take them.
        y : array-like of shape (len(X),), optional
            The recordings' labels, for transformers that need them.

        Returns
        -------
        self
            The transformer itself.
        """
        names = [name for name, _ in self.transformer_list]
        parts = [(name, part) for name, part in self.transformer_list if part != "drop"]
        if not parts or len(set(names)) < len(names):
            raise ValueError(f"FrameUnion needs parts with distinct names, but it has {names}.")
        weights = self.transformer_weights or {}
        if unknown := set(weights) - set(names):
            raise ValueError(f"transformer_weights names {sorted(unknown)}, not among {names}.")
        self.weights_ = [
            check_number(weights.get(name, 1), f"{name}'s weight") for name, _ in parts
        ]
        if not is_scene(split_recordings(X)[0]):  # parts may take scenes instead
            self._check_fit_input(cast("RecordingsLike", X), allow_nan=True)
        self.transformers_ = run_tasks(
            lambda item: item if item[1] == "passthrough" else (item[0], clone(item[1]).fit(X, y)),
            parts,
            n_jobs=self.n_jobs,
        )
        return self

    def transform(self, X: Iterable[object]) -> Array:
        """Transform with each part, and join the results frame by frame.

        Parameters
        ----------
        X : list of array-like or of Scene
            Recordings or scenes, as the parts take them.

        Returns
        -------
        ndarray of shape (len(X),) and dtype object
            The transformed recordings.
        """
        check_is_fitted(self)

        def transform_part(item: tuple[str, Any]) -> list[Array]:
            name, part = item
            recordings = X if part == "passthrough" else part.transform(X)
            return check_recordings(recordings, name=name, allow_nan=True)

        outputs = run_tasks(transform_part, self.transformers_, n_jobs=self.n_jobs)
        return as_object_array(self._join(each, f"X[{i}]") for i, each in enumerate(zip(*outputs)))

    def step(self, state: tuple | None, frames: Array) -> tuple[tuple, Array]:
        """Run each part on a chunk of frames.

        Parameters
        ----------
        state : tuple or None
            What the last call returned, or ``None`` at the start of a recording.
        frames : ndarray
            The next frames, along the first axis.

        Returns
        -------
        state : tuple
            Each part's.
        frames : ndarray of shape (n_frames, n_features_out)
            The transformed frames.
        """
        chains = [[step for _, step in flatten_steps(part)] for _, part in self.transformers_]
        states, outputs = zip(
            *(step_through(*each, frames) for each in zip(chains, state or [None] * len(chains)))
        )
        return states, self._join(outputs, "the frames")

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """Name the features of a joined frame, each as ``<part>__<feature>``.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of a frame's features; by default its DataFrame columns, or ``x0`` on.

        Returns
        -------
        ndarray of str
            One name for each column.
        """
        check_is_fitted(self)

        def names(part: Any) -> Array:
            if part == "passthrough":
                return frame_feature_names(self, input_features)
            return part.get_feature_names_out(input_features)

        each = [f"{name}__{own}" for name, part in self.transformers_ for own in names(part)]
        return np.array(each, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = all(map(takes_nan, self._parts))  # "passthrough" does, too
        steps = [step for part in self._parts for _, step in flatten_steps(part)]
        tags.target_tags.required = any(get_tags(step).target_tags.required for step in steps)
        return tags

    def _join(self, outputs: Sequence[Array], what: str) -> Array:
        lengths = {name: len(each) for (name, _), each in zip(self.transformers_, outputs)}
        if len(set(lengths.values())) > 1:
            raise ValueError(
                f"The parts give {what} different numbers of frames: {lengths}. Each must return "
                "one frame for each that it is given."
            )
        return np.hstack(
            [w * each.reshape(len(each), -1) for w, each in zip(self.weights_, outputs)]
        )
