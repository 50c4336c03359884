"""The classifier of scenes."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skaction._core import (
    Array,
    Assessment,
    Estimator,
    Forecast,
    atomic_fit,
    check_choice,
    check_labels,
    check_lengths,
    check_memory,
    check_number,
    public,
    run_tasks,
)
from skaction._engine import make_rule
from skaction._learn import Forest
from skaction._scenes import (
    Entity,
    Observer,
    Scene,
    Similarity,
    Tracks,
    check_lam,
    check_metric,
    check_scenes,
    check_semantics,
    choose_gamma,
    choose_step,
    dissimilarities,
)
from skaction.graphs._future import NextObject, Outlook
from skaction.graphs._graph import Examples, make_graph
from skaction.graphs._hazard import fit_trees
from skaction.graphs._matcher import Matcher, Query
from skaction.graphs._migrations import classifier_from_format_1, classifier_from_format_2
from skaction.graphs._references import References
from skaction.graphs._weights import EvidenceWeights

#: This share of the rows goes without its label, so that the trees can also judge a new one.
_UNLABELLED = 0.2
_Task = TypeVar("_Task")
_Answer = TypeVar("_Answer")


@public("skaction.graphs")
class Explanation(NamedTuple):
    """The edit path from a query to one training scene.

    Attributes
    ----------
    reference : int
        The training scene's index.
    label
        Its activity.
    distance, cost : float
        The path's cost over its number of pairs, and undivided.
    pairs, weights : dict
        For each matched entity of the query, by name: the reference's entity, and their weight W.
    deleted, inserted : list
        The names that are left unmatched in the query, and in the reference.
    reference_frame : int
        The frame of the reference that the query has reached.

    See Also
    --------
    skaction.GTFClassifier.explain : Gives one for each scene.

    Examples
    --------
    >>> from skaction import GTFClassifier
    >>> from skaction.datasets import make_scenes
    >>> scenes = make_scenes(6)
    >>> GTFClassifier().fit(scenes.data, scenes.target).explain(scenes.data[2:3])[0].reference
    2
    """

    reference: int
    label: Any
    distance: float
    cost: float
    pairs: dict[str, str]
    weights: dict[str, float]
    deleted: list[str]
    inserted: list[str]
    reference_frame: int


class Follower(Matcher):
    """A growing scene against a fitted model. ``SceneStream`` is built on this."""

    def __init__(self, model: "GTFClassifier", start: Tracks | Query) -> None:
        first = Observer(start, model.step_) if isinstance(start, Tracks) else start
        super().__init__(model._references, first)
        self._lam, self._evidence = (
            model.options_["lam"],
            (model._codes, model._weights, model._forest),
        )

    def outlook(self, lam: float | None = None) -> Outlook:
        """Return what is expected after the frames so far, by default under the model's ``lam``."""
        return Outlook(self, self._lam if lam is None else lam, *self._evidence)

    def warm_up(self, n_dims: int) -> None:
        """Spend this follower on a made-up frame, which loads WordNet and every kernel."""
        track, labels = np.zeros((1, n_dims)), enumerate(self.references.labels)
        self.extend([Entity(str(k), label, track, kind=kind) for k, (kind, label) in labels], 1)
        self.outlook().next_objects()


@public("skaction")
class GTFClassifier(ClassifierMixin, Estimator):
    """Predict a scene's activity and next objects by graph matching ("Graphing the Future").

    Joints and objects are nodes. Two nodes differ by the cost of aligning their tracks and by their
    labels: ``W = (1 - lam) * motion + lam * (1 - similarity)``. The activity is that of the
    training scene at the least graph edit distance.

    Parameters
    ----------
    lam : float, default=0.8
        The weight of the labels against motion, from 0 to 1.
    metric : str, default="oe_dtw"
        How tracks are aligned: ``"oe_dtw"``, ``"oe_soft_dtw"``, ``"obe_dtw"``, ``"obe_soft_dtw"``,
        or for whole scenes ``"dtw"`` or ``"soft_dtw"``. Open ends take asymmetric steps.
    gamma : float or "scale", default="scale"
        The smoothing of a soft metric. The hard metrics have none.
    costs : {"default", "paper"}, default="default"
        The costs of the edits. The paper's are much less accurate.
    step : float or "auto", default="auto"
        Seconds between the frames that are aligned. ``"auto"`` gives the median training scene
        about 42 of them. Time grows with the square of their number.
    synsets : mapping of str to str, optional
        The WordNet sense to take a label in, such as ``{"puck": "remote_control.n.01"}``.
    similarity : callable, optional
        ``similarity(label, label)``, from 0 to 1, in place of WordNet's.
    n_jobs : int, optional
        Threads, each taking a scene at a time.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The activities, sorted.
    gamma_, step_ : float
        The values in use.
    n_dims_ : int
        The tracks' dimensions, 2 or 3.

    See Also
    --------
    SceneStream : Follows a tracker live.
    CalibratedEarlyClassifier : Adds calibrated confidence, doubt and ``decide``.

    References
    ----------
    V. Manousaki, K. Papoutsakis and A. Argyros, "Graphing the Future: Activity and Next Active
    Object Prediction using Graph-based Activity Representations", 2022. The manual's page on graphs
    lists where this departs from it.

    Examples
    --------
    >>> from skaction import GTFClassifier
    >>> from skaction.datasets import make_scenes
    >>> scenes = make_scenes(37)
    >>> y = scenes.target_names[scenes.target]
    >>> gtf = GTFClassifier().fit(scenes.data[:36], y[:36])
    >>> query = scenes.data[36].head(20)
    >>> gtf.predict([query]).tolist()
    ['drinking']
    >>> [item.label for item in gtf.predict_next_objects([query])[0]]
    ['bottle', 'cup']
    """

    _fixed = ("lam", "metric", "gamma", "costs", "step", "synsets", "similarity")
    _saved = ("classes_", "n_dims_", "step_", "gamma_", "_weights", "_codes", "_graphs", "_forest")
    _migrations: ClassVar = {1: classifier_from_format_1, 2: classifier_from_format_2}
    _derived = ("_references",)

    def __init__(
        self,
        *,
        lam: float = 0.8,
        metric: str = "oe_dtw",
        gamma: float | str = "scale",
        costs: str = "default",
        step: float | str = "auto",
        synsets: Mapping[str, str] | None = None,
        similarity: Similarity | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.lam = lam
        self.metric = metric
        self.gamma = gamma
        self.costs = costs
        self.step = step
        self.synsets = synsets
        self.similarity = similarity
        self.n_jobs = n_jobs
        self.verbose = verbose

    @atomic_fit
    def fit(self, X: Sequence[Scene] | Array, y: ArrayLike) -> Self:
        """Keep scenes as graphs, and learn from ``active`` marks when objects are used.

        Parameters
        ----------
        X : scenes
            Each a whole activity.
        y : array-like of shape (len(X),)
            The label of each.

        Returns
        -------
        self
            The fitted classifier.
        """
        check_lam(self.lam)
        check_metric(self.metric)
        paper = check_choice(self.costs, "costs", ("default", "paper")) == "paper"
        check_semantics(self.synsets, self.similarity)
        scenes = check_scenes(X)
        self.classes_, self._codes = check_labels(y, len(scenes))
        for index, scene in enumerate(scenes):
            if not any(entity.visible.any() for entity in scene.entities):
                raise ValueError(f"No entity of X[{index}] is ever seen. Leave that scene out.")
        self.n_dims_ = scenes[0].n_dims
        self.step_ = choose_step(self.step, [s.n_frames for s in scenes], [s.fps for s in scenes])
        made = self._run(lambda scene: make_graph(scene, self.step_, paper), scenes)
        self._graphs = [graph for graph, _ in made]
        self.gamma_ = choose_gamma(self.gamma, [graph.motion for graph in self._graphs])
        self._weights = EvidenceWeights()
        self._derive()
        self._forest = self._fit_forest([examples for _, examples in made])
        return self

    def predict(self, X: Sequence[Scene] | Array) -> Array:
        """Name each scene's activity.

        Parameters
        ----------
        X : scenes
            Whole or partial.

        Returns
        -------
        ndarray of shape (len(X),)
            The labels.
        """
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]

    def predict_proba(self, X: Sequence[Scene] | Array) -> Array:
        """Give a softened minimum over each class's least distance. It is not calibrated.

        Parameters
        ----------
        X : scenes
            Whole or partial.

        Returns
        -------
        ndarray of shape (len(X), n_classes)
            In the order of ``classes_``.
        """
        return np.array(self._each(X, lambda outlook: outlook.probabilities))

    def predict_prefixes(
        self, X: Sequence[Scene] | Array, lengths: Array, *, method: str = "predict"
    ) -> Array:
        """Answer for several prefixes of each scene, in one pass.

        Parameters
        ----------
        X : scenes
            Whole or partial.
        lengths : array-like of shape (n_prefixes, len(X))
            The frames in each prefix.
        method : {"predict", "predict_proba"}, default="predict"
            The answer to give.

        Returns
        -------
        ndarray
            At [k, i], what ``method`` gives for ``X[i].head(lengths[k, i])``.
        """
        check_is_fitted(self)
        return self.predict_lams(X, [self.options_["lam"]], lengths=lengths, method=method)[0]

    def assess(self, X: Sequence[Scene] | Array, lengths: Array) -> Assessment:
        """Tell how well prefixes fit, from which ``CalibratedEarlyClassifier`` learns to doubt.

        Parameters
        ----------
        X : scenes
            Whole or partial scenes.
        lengths : array-like of shape (n_prefixes, len(X))
            The frames to keep of each.

        Returns
        -------
        Assessment
            For each prefix: its ``probabilities``; its ``distance`` to the nearest training scene;
            and its ``movement``, the most that an entity has moved within about half a second.
        """
        scenes = self._check(X)

        def numbers(follower: Follower, index: int) -> Array:
            outlook = _check_matched(follower.outlook(), index)
            return np.append(outlook.probabilities, [outlook.distance, follower.movement])

        found = self._on_prefixes(scenes, lengths, numbers, (len(self.classes_) + 2,))
        return Assessment(found[..., :-2], found[..., -2], found[..., -1])

    def predict_lams(
        self,
        X: Sequence[Scene] | Array,
        lams: Sequence[float],
        *,
        lengths: Array | None = None,
        method: str = "predict",
    ) -> Array:
        """Answer under several values of ``lam``, far quicker than a fit for each.

        Parameters
        ----------
        X : scenes
            Whole or partial.
        lams : sequence of float
            The values, each from 0 to 1.
        lengths, method
            As in :meth:`predict_prefixes`. By default the scenes are not cut.

        Returns
        -------
        ndarray
            The answer under each of ``lams``, on a new first axis.
        """
        check_choice(method, "method", ("predict", "predict_proba"))
        scenes, lams = self._check(X), [check_lam(lam) for lam in np.ravel(lams).tolist()]

        def under_each(follower: Follower, index: int) -> Array:
            outlooks = (_check_matched(follower.outlook(lam), index) for lam in lams)
            return np.reshape([outlook.probabilities for outlook in outlooks], shape)

        shape, whole = (len(lams), len(self.classes_)), [[scene.n_frames for scene in scenes]]
        found = self._on_prefixes(scenes, whole if lengths is None else lengths, under_each, shape)
        answers = np.moveaxis(found, 2, 0)
        chosen = answers[:, 0] if lengths is None else answers
        return self.classes_[chosen.argmax(axis=-1)] if method == "predict" else chosen

    def predict_next_objects(
        self, X: Sequence[Scene] | Array, *, n_objects: int | None = None
    ) -> list[list[NextObject]]:
        """List the objects that are expected to be used, of those that have been seen.

        Parameters
        ----------
        X : partial scenes
            Their own ``active`` marks are never read.
        n_objects : int, optional
            The most to list for a scene.

        Returns
        -------
        list of list of NextObject
            For each scene, in order of use; empty where none is expected.
        """
        check_is_fitted(self)
        if n_objects is not None:
            check_number(n_objects, "n_objects", low=1, integer=True)
        if self._forest is None:
            raise ValueError(
                "Next objects are learnt from active marks, but no object in the training scenes "
                "had any. Give Entity(active=...), or fit on skaction.graphs.mark_active(scene)."
            )
        return [objects[:n_objects] for objects in self._each(X, Outlook.next_objects)]

    def forecast(self, X: Sequence[Scene] | Array) -> Forecast:
        """Give each scene's activity, its probability, and how much of it is left.

        Parameters
        ----------
        X : scenes
            What has been seen so far.

        Returns
        -------
        Forecast
            Arrays ``label``, ``confidence``, ``progress`` and ``remaining_frames``.
        """
        codes, *numbers = map(np.array, zip(*self._each(X, lambda outlook: outlook.forecast)))
        return Forecast(self.classes_[codes], *numbers)

    def distances(self, X: Sequence[Scene] | Array) -> Array:
        """Give each scene's distance to each training scene; inf where no nodes can match.

        Parameters
        ----------
        X : scenes
            Whole or partial.

        Returns
        -------
        ndarray of shape (len(X), n_training_scenes)
            The cost of each edit path over its number of matched pairs.
        """
        scenes = self._check(X)
        check_memory(16.0 * len(scenes) * len(self._graphs), "The distances", "Ask in batches.")
        return np.array(self._run(lambda scene: self._match(scene).matching.distance, scenes))

    def explain(
        self, X: Sequence[Scene] | Array, *, reference: int | None = None
    ) -> list[Explanation]:
        """Give each scene's matching with a training scene.

        Parameters
        ----------
        X : scenes
            Whole or partial.
        reference : int, optional
            The index of that scene; by default, the one that gives the activity.

        Returns
        -------
        list of Explanation
            One for each scene.
        """
        check_is_fitted(self)
        if reference is not None:
            check_number(reference, "reference", low=0, high=len(self._graphs) - 1, integer=True)
        return self._each(X, lambda outlook: self._explain(outlook, reference))

    def _derive(self) -> None:
        options = self.options_
        rule = make_rule(options["metric"], self.gamma_, check_metric(options["metric"]))
        compare = partial(
            dissimilarities, synsets=options["synsets"], similarity=options["similarity"]
        )
        paper = options["costs"] == "paper"
        self._references = References(self._graphs, rule, self.step_, paper, compare)

    def _fit_forest(self, examples: Sequence[Examples]) -> Forest | None:
        references, labels = self._references, [label for e in examples for label in e.labels]
        rows_of = {label: k for k, label in enumerate(dict.fromkeys(labels or references.labels))}
        unlike = references.compare(list(rows_of))  # which also reports labels that WordNet lacks
        if not labels:
            return None
        label_cues = references.label_cues(unlike)[[rows_of[label] for label in labels]]
        label_cues[np.random.default_rng(1).uniform(size=len(labels)) < _UNLABELLED] = 0
        cues = np.hstack([np.concatenate([e.cues for e in examples]), label_cues])
        return fit_trees(cues, np.concatenate([e.targets for e in examples]))

    def _check(self, X: object) -> list[Scene]:
        check_is_fitted(self)
        return check_scenes(X, n_dims=self.n_dims_, fitted="GTFClassifier was fitted on scenes in")

    def _run(self, work: Callable[[_Task], _Answer], tasks: Sequence[_Task]) -> list[_Answer]:
        return run_tasks(
            work, tasks, n_jobs=self.n_jobs, verbose=self.verbose, description="Scenes"
        )

    def _on_prefixes(
        self,
        scenes: list[Scene],
        lengths: ArrayLike,
        answer: Callable[[Follower, int], Array],
        shape: tuple[int, ...],
    ) -> Array:
        """Return, at [k, i], ``answer``'s array for the first ``lengths[k, i]`` of scene i."""
        cuts = check_lengths(lengths, scenes)
        check_memory(8.0 * cuts.size * np.prod(shape, dtype=float), "The answer", "Ask in batches.")
        answers = np.empty((*cuts.shape, *shape))

        def follow(i: int) -> None:
            follower = Follower(self, Tracks(scenes[i].fps, scenes[i].up, scenes[i].scale))
            for n in np.unique(cuts[:, i]):
                chunk = scenes[i].between(follower.n_frames, n)
                follower.extend(chunk.entities, chunk.n_frames)
                answers[cuts[:, i] == n, i] = answer(follower, i)

        self._run(follow, range(len(scenes)))
        return answers

    def _match(self, scene: Scene) -> Outlook:
        follower = Follower(self, Tracks(scene.fps, scene.up, scene.scale))
        follower.extend(scene.entities, scene.n_frames)
        return follower.outlook()

    def _each(self, X: object, answer: Callable[[Outlook], _Answer]) -> list[_Answer]:
        """Return ``answer`` for each scene's outlook."""
        scenes = self._check(X)
        return self._run(
            lambda i: answer(_check_matched(self._match(scenes[i]), i)), range(len(scenes))
        )

    def _explain(self, outlook: Outlook, r: int | None) -> Explanation:
        matcher, matching = outlook.matcher, outlook.matching
        if r is None:
            is_predicted = self._codes == outlook.probabilities.argmax()
            r = int(np.where(is_predicted, matching.distance, np.inf).argmin())
        graph, first, names = self._graphs[r], self._references.starts[r], matcher.names
        partners = outlook.partners(r)
        pairs = sorted((i, j) for j, i in enumerate(partners) if i >= 0)
        seconds = min(float(matcher.reference_time(matching.now[r])), graph.seconds)
        return Explanation(
            reference=r,
            label=self.classes_[self._codes[r]],
            distance=float(matching.distance[r]),
            cost=float(matching.cost[r]),
            pairs={names[i]: graph.names[j] for i, j in pairs},
            weights={names[i]: float(matching.weights[first + j, i]) for i, j in pairs},
            deleted=[name for i, name in enumerate(names) if i not in partners],
            inserted=[name for name, i in zip(graph.names, partners) if i < 0],
            reference_frame=max(round(seconds * graph.fps) - 1, 0),
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.allow_nan = False, True  # hidden entities
        return tags


def _check_matched(outlook: Outlook, index: int) -> Outlook:
    if not outlook.found:
        n, names = outlook.matcher.n_frames, outlook.matcher.names
        cause = "joints match only joints, and objects only objects" if names else "none is seen"
        raise ValueError(
            f"No entity in the first {n} frames of X[{index}] can match one of a training scene: "
            f"{cause}. Give more frames, or check each entity's kind."
        )
    return outlook
