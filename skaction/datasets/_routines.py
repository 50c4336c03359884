"""Generated runs of a kitchen routine, whose order is partly free."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.utils import Bunch, check_random_state

from skaction._core import Array, Segment, as_object_array, check_choice, check_number
from skaction._scenes import Entity, Scene


class _Step(NamedTuple):
    """How a step is done."""

    frames: int
    #: The object that the hand takes, and where it lies, in pixels with y down.
    thing: str
    place: tuple[int, int]
    #: Where the hand takes it, and how far it shakes it there.
    goal: tuple[int, int]
    shake: tuple[int, int] = (0, 0)


_STEPS = {
    "fetch bowl": _Step(50, "bowl", (120, 200), (320, 330)),
    "pour cereal": _Step(80, "box", (180, 340), (300, 260), (0, 14)),
    "pour milk": _Step(70, "bottle", (520, 330), (350, 250)),
    "cut banana": _Step(100, "knife", (440, 400), (240, 400), (22, 0)),
    "add banana": _Step(40, "banana", (200, 420), (320, 320)),
    "add honey": _Step(55, "jar", (540, 220), (330, 230), (8, 8)),
    "stir": _Step(75, "spoon", (400, 350), (320, 310), (18, 10)),
    "serve": _Step(45, "plate", (90, 400), (320, 450)),
}
_FPS, _N_SIGNALS = 30, 6
_HEAD, _REST, _HEAD_SIZE = (320, 100), (380, 280), 66.0


def make_routines(
    n_runs: int = 40,
    *,
    n_subjects: int = 8,
    data: str = "segments",
    omit: Sequence[str] = (),
    noise: float = 0.1,
    random_state: int | np.random.RandomState | None = 0,
) -> Bunch:
    """Generate runs in which a person makes a bowl of cereal.

    A run starts with "fetch bowl", and ends with "stir" and "serve". Between them, "pour cereal"
    comes before "pour milk", and "cut banana" before "add banana", in either order of the two
    pairs. The banana may take two rounds, and "add honey" is optional. Each subject has a pace and
    habits.

    Parameters
    ----------
    n_runs : int, default=40
        Runs, shared evenly among the subjects.
    n_subjects : int, default=8
        People.
    data : {"segments", "signals", "scenes"}, default="segments"
        What ``data`` holds: the spans alone, recordings of six sensors, or scenes of a head, a hand
        and the objects. The spans are the same for all three.
    omit : sequence of str, default=()
        Steps that every run forgets.
    noise : float, default=0.1
        The jitter of signals and scenes, as a share of a small movement.
    random_state : int, RandomState or None, default=0
        Seeds the runs. A step looks the same under every seed.

    Returns
    -------
    Bunch
        ``data``, ``segments`` (a list of :class:`~skaction.Segment` for each run), ``groups``
        (subjects, from 1), ``target_names`` (the steps) and ``fps``.

    See Also
    --------
    skaction.RoutineForecaster : Learns a routine from such runs.

    Examples
    --------
    >>> from skaction.datasets import make_routines
    >>> run = make_routines(1).segments[0]
    >>> run[0].label, run[-1].label
    ('fetch bowl', 'serve')
    """
    check_number(n_runs, "n_runs", low=1, integer=True)
    check_number(n_subjects, "n_subjects", low=1, integer=True)
    check_number(noise, "noise", low=0)
    check_choice(data, "data", ("segments", "signals", "scenes"))
    if isinstance(omit, str) or not set(omit) < set(_STEPS):
        raise ValueError(f"omit must list some of the steps {list(_STEPS)}, but it is {omit!r}.")
    rng = check_random_state(random_state)
    paces, habits = rng.uniform(0.75, 1.3, n_subjects), rng.beta(2, 2, (n_subjects, 2))
    subjects = np.arange(n_runs) % n_subjects
    runs = [
        _time([step for step in _order(rng, *habits[k]) if step not in omit], paces[k], rng)
        for k in subjects
    ]
    observe = {"segments": lambda run, *_: run, "signals": _signals, "scenes": _scene}[data]
    return Bunch(
        data=as_object_array([observe(run, noise, rng) for run in runs]),
        segments=as_object_array(runs),
        groups=subjects + 1,
        target_names=np.array(list(_STEPS)),
        fps=float(_FPS),
    )


def _order(rng: np.random.RandomState, cereal_first: float, likes_honey: float) -> list[str]:
    cereal = ["pour cereal", "pour milk"]
    banana = ["cut banana", "add banana"] * (1 + (rng.uniform() < 0.2))
    middle = cereal + banana if rng.uniform() < cereal_first else banana + cereal
    honey = ["add honey"] if rng.uniform() < likes_honey else []
    return ["fetch bowl", *middle, *honey, "stir", "serve"]


def _time(labels: list[str], pace: float, rng: np.random.RandomState) -> list[Segment]:
    run, end = [], 10
    for label in labels:
        start = end + rng.randint(5, 20)
        end = start + round(_STEPS[label].frames * pace * rng.lognormal(0, 0.12))
        run.append(Segment(label, start, end))
    return run


def _n_frames(run: list[Segment]) -> int:
    return run[-1].end + _FPS


def _signals(run: list[Segment], noise: float, rng: np.random.RandomState) -> Array:
    """Give each step its own level and rhythm on each sensor."""
    levels, swings = np.random.RandomState(0).normal(size=(2, len(_STEPS), _N_SIGNALS))
    frames = rng.normal(0, noise, (_n_frames(run), _N_SIGNALS))
    for label, start, end, *_ in run:
        k, phase = list(_STEPS).index(label), np.linspace(0, np.pi, end - start)[:, None]
        wave = levels[k] + 0.5 * swings[k] * np.sin((2 + k % 4) * phase)
        frames[start:end] += rng.uniform(0.8, 1.2) * np.minimum(4 * np.sin(phase), 1) * wave
    return frames


def _scene(run: list[Segment], noise: float, rng: np.random.RandomState) -> Scene:
    """In each step, let the hand take an object, use it, and put it back."""
    n_frames = _n_frames(run)
    hand = np.tile(np.array(_REST, float), (n_frames, 1))
    places = {label: rng.normal(step.place, 8) for label, step in _STEPS.items()}
    tracks = {label: np.tile(place, (n_frames, 1)) for label, place in places.items()}
    active = {label: np.zeros(n_frames, bool) for label in _STEPS}
    for label, start, end, *_ in run:
        step, phase = _STEPS[label], np.linspace(0, 1, end - start)
        stops = np.array([_REST, places[label], step.goal, step.goal, places[label], _REST])
        path = [np.interp(phase, (0, 0.2, 0.4, 0.7, 0.85, 1), axis) for axis in stops.T]
        shaking = (phase > 0.4) * (phase < 0.7) * np.sin(20 * np.pi * phase)
        hand[start:end] = np.transpose(path) + np.outer(shaking, step.shake)
        held = start + np.flatnonzero((phase >= 0.2) & (phase <= 0.85))
        active[label][held], tracks[label][held] = True, hand[held]

    def seen(track: Array) -> Array:
        return track + rng.normal(0, 10 * noise, track.shape)

    entities = [
        Entity("head", "head", seen(np.tile(_HEAD, (n_frames, 1))), kind="joint"),
        Entity("hand", "hand", seen(hand), kind="joint"),
        *(
            Entity(f"{step.thing}_1", step.thing, seen(tracks[label]), active=active[label])
            for label, step in _STEPS.items()
        ),
    ]
    return Scene(entities, fps=_FPS, scale=_HEAD_SIZE)
