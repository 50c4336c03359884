"""The classifier of scenes."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skaction._core import (
    Array,
    Estimator,
    Forecast,
    State,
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
from skaction._scenes import (
    Scene,
    Similarity,
    check_lam,
    check_metric,
    check_scenes,
    check_semantics,
    choose_gamma,
    choose_step,
)
from skaction.graphs._future import NextObject, Outlook
from skaction.graphs._hazard import fit_trees
from skaction.graphs._matcher import Matcher
from skaction.graphs._recipe import FORMAT_1, Recipe
from skaction.graphs._references import References, make_graph

_UNLABELLED = 0.2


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

    def __init__(self, model: "GTFClassifier", fps: float, up: str, scale: float | None) -> None:
        super().__init__(model._references, fps, up, scale)
        self.lam = check_lam(model.lam)

    def outlook(self) -> Outlook:
        """Return what is expected after the frames so far."""
        return Outlook(self, self.lam)


def _from_format_1(state: State) -> None:
    if "_graphs" in state:
        options = {name: state[name] for name in ("gamma", "step", "synsets", "similarity")}
        costs = "paper" if state.pop("_paper") else "default"
        state["options_"] = options | {"metric": state.pop("_metric")[0], "costs": costs}
        state["_recipe"] = dict(FORMAT_1)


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
    classes_ : ndarray
    gamma_, step_ : float
    n_dims_ : int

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

    _fixed = ("metric", "gamma", "costs", "step", "synsets", "similarity")
    _saved = ("classes_", "n_dims_", "step_", "gamma_", "_recipe", "_codes", "_graphs", "_trees")
    _migrations: ClassVar = {1: _from_format_1}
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
    def fit(self, X: Sequence[Scene] | Array, y: Any) -> Self:
        """Keep scenes as graphs, and learn from ``active`` marks when objects are used.

        Parameters
        ----------
        X : whole scenes
        y : array-like of shape (len(X),)

        Returns
        -------
        self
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
        self.step_ = choose_step(self.step, scenes)
        made = self._run(lambda scene: make_graph(scene, self.step_, paper), scenes)
        graphs, cues, labels_of, targets = zip(*made)
        self._graphs = list(graphs)
        self.gamma_ = choose_gamma(self.gamma, [graph["motion"] for graph in graphs])
        self._recipe, self._trees = Recipe()._asdict(), None
        self._derive()
        references, labels = self._references, [label for some in labels_of for label in some]
        rows_of = {label: k for k, label in enumerate(dict.fromkeys(labels or references.labels))}
        unlike = references.compare(list(rows_of))  # which also reports labels that WordNet lacks
        if labels:
            label_cues = references.label_cues(unlike)[[rows_of[label] for label in labels]]
            # Some rows go without, so that the trees learn what to do with a label that is new.
            label_cues[np.random.default_rng(1).uniform(size=len(labels)) < _UNLABELLED] = 0
            rows = np.hstack([np.concatenate(cues), label_cues])
            self._trees = references.trees = fit_trees(rows, np.concatenate(targets))
        return self

    def predict(self, X: Sequence[Scene] | Array) -> Array:
        """Name each scene's activity.

        Parameters
        ----------
        X : whole or partial scenes

        Returns
        -------
        ndarray of shape (len(X),)
        """
        codes = self.predict_proba(X).argmax(axis=1)
        return self.classes_[codes]

    def predict_proba(self, X: Sequence[Scene] | Array) -> Array:
        """Give a softened minimum over each class's least distance. It is not calibrated.

        Parameters
        ----------
        X : whole or partial scenes

        Returns
        -------
        ndarray of shape (len(X), n_classes)
        """
        return np.array(self._each(X, lambda outlook: outlook.probabilities))

    def predict_prefixes(
        self, X: Sequence[Scene] | Array, lengths: Array, *, method: str = "predict"
    ) -> Array:
        """Answer for several prefixes of each scene, in one pass.

        Parameters
        ----------
        X : scenes
        lengths : array-like of shape (n_prefixes, len(X))
        method : {"predict", "predict_proba"}, default="predict"

        Returns
        -------
        ndarray
            At [k, i], what ``method`` gives for ``X[i].head(lengths[k, i])``.
        """
        return self.predict_lams(X, [self.lam], lengths=lengths, method=method)[0]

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
        X : whole or partial scenes
        lams : sequence of float
        lengths, method
            As in :meth:`predict_prefixes`. By default the scenes are not cut.

        Returns
        -------
        ndarray
            The answer under each of ``lams``, on a new first axis.
        """
        check_choice(method, "method", ("predict", "predict_proba"))
        scenes, lams = self._check(X), [check_lam(lam) for lam in np.ravel(lams).tolist()]
        whole = [[scene.n_frames for scene in scenes]]
        cuts = check_lengths(whole if lengths is None else lengths, scenes)
        shape = (len(lams), *cuts.shape, len(self.classes_))
        check_memory(8.0 * np.prod(shape, dtype=float), "The answer", "Ask in batches.")
        answers = np.empty(shape)

        def answer(i: int) -> None:
            matcher = Follower(self, scenes[i].fps, scenes[i].up, scenes[i].scale)
            for n in np.unique(cuts[:, i]):
                chunk = scenes[i].between(matcher.observer.n_frames, n)
                matcher.extend(chunk.entities, chunk.n_frames)
                for k, lam in enumerate(lams):
                    outlook = _check_matched(Outlook(matcher, lam), i)
                    answers[k, cuts[:, i] == n, i] = outlook.probabilities

        self._run(answer, range(len(scenes)))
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
        if self._trees is None:
            raise ValueError(
                "Next objects are learnt from active marks, but no object in the training scenes "
                "had any. Give Entity(active=...), or fit on skaction.graphs.mark_active(scene)."
            )
        return [objects[:n_objects] for objects in self._each(X, Outlook.next_objects)]

    def forecast(self, X: Sequence[Scene] | Array) -> Forecast:
        """Give each scene's activity, its probability, and how much of it is left.

        Parameters
        ----------
        X : partial scenes

        Returns
        -------
        Forecast
        """
        codes, *numbers = map(np.array, zip(*self._each(X, lambda outlook: outlook.forecast)))
        return Forecast(self.classes_[codes], *numbers)

    def distances(self, X: Sequence[Scene] | Array) -> Array:
        """Give each scene's distance to each training scene; inf where no nodes can match.

        Parameters
        ----------
        X : whole or partial scenes

        Returns
        -------
        ndarray of shape (len(X), n_training_scenes)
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
        X : whole or partial scenes
        reference : int, optional
            The index of that scene; by default, the one that gives the activity.

        Returns
        -------
        list of Explanation
        """
        check_is_fitted(self)
        if reference is not None:
            check_number(reference, "reference", low=0, high=len(self._graphs) - 1, integer=True)
        return self._each(X, lambda outlook: self._explain(outlook, reference))

    def _derive(self) -> None:
        options = self.options_ | {"step": self.step_, "recipe": Recipe(**self._recipe)}
        rule = make_rule(options["metric"], self.gamma_, check_metric(options["metric"]))
        self._references = References(self._graphs, self._codes, self._trees, rule, options)

    def _check(self, X: Any) -> list[Scene]:
        check_is_fitted(self)
        return check_scenes(X, n_dims=self.n_dims_, fitted="GTFClassifier was fitted on scenes in")

    def _run(self, work: Callable[[Any], Any], tasks: Sequence[Any]) -> list[Any]:
        return run_tasks(
            work, tasks, n_jobs=self.n_jobs, verbose=self.verbose, description="Scenes"
        )

    def _match(self, scene: Scene) -> Outlook:
        follower = Follower(self, scene.fps, scene.up, scene.scale)
        follower.extend(scene.entities, scene.n_frames)
        return follower.outlook()

    def _each(self, X: Any, answer: Callable[[Outlook], Any]) -> list[Any]:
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
        seconds = min(matcher.reference_time(matching.now[r]), graph["seconds"])
        return Explanation(
            reference=r,
            label=self.classes_[self._codes[r]],
            distance=float(matching.distance[r]),
            cost=float(matching.cost[r]),
            pairs={names[i]: graph["names"][j] for i, j in pairs},
            weights={names[i]: float(matching.weights[first + j, i]) for i, j in pairs},
            deleted=[name for i, name in enumerate(names) if i not in partners],
            inserted=[name for name, i in zip(graph["names"], partners) if i < 0],
            reference_frame=max(round(seconds * graph["fps"]) - 1, 0),
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.allow_nan = False, True  # hidden entities
        return tags


def _check_matched(outlook: Outlook, index: int) -> Outlook:
    if not outlook.found:
        n, names = outlook.matcher.observer.n_frames, outlook.matcher.names
        cause = "joints match only joints, and objects only objects" if names else "none is seen"
        raise ValueError(
            f"No entity in the first {n} frames of X[{index}] can match one of a training scene: "
            f"{cause}. Give more frames, or check each entity's kind."
        )
    return outlook
