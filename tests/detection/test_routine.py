import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold, cross_val_score

from skaction import RoutineForecaster
from skaction.datasets import make_routines
from skaction.detection import _routine
from skaction.detection._routine_rules import StepRules

pytestmark = pytest.mark.filterwarnings("error")
DATA = make_routines(100)
TRAIN, TEST = DATA.segments[:40], DATA.segments[40:]


def run(labels, length=10, pause=0):
    starts = range(0, len(labels) * (length + pause), length + pause)
    return [(label, start, start + length) for label, start in zip(labels, starts)]


def fit(*orders, **options):
    return RoutineForecaster(**options).fit([run(order) for order in orders])


def rules(*orders, tolerance=0.01):
    """Return a function from letters to the letters that are missed."""
    fitted = StepRules.fit([[ord(c) - 97 for c in order] for order in orders], 26, tolerance)

    def missed(order, finished=False):
        found = fitted.missed([ord(c) - 97 for c in order], finished)
        return "".join(chr(97 + code) for code in np.flatnonzero(found))

    return missed


@pytest.fixture(scope="module")
def routine():
    return RoutineForecaster().fit(TRAIN)


def test_the_next_step_depends_on_the_whole_history(routine):
    banana, cereal = ["cut banana", "add banana"], ["pour cereal", "pour milk"]
    early, late = routine.predict([run(["fetch bowl", *x]) for x in (cereal, banana + cereal)])
    assert early == "cut banana"
    assert late in ("stir", "add honey")


def test_it_knows_the_start_and_the_end(routine):
    assert routine.predict([[], TEST[0]]).tolist() == ["fetch bowl", None]
    first = routine.next_steps([])[0]
    assert first.interval[0] <= 22 <= first.interval[1] <= 30


def test_five_runs_are_enough_for_a_fixed_order():
    routine = fit(*["abacd"] * 5)
    assert routine.score([run("abacd")]) == 1
    assert routine.next_steps(run("aba"))[0].probability > 0.9
    assert routine.missed_steps(run("abad")) == ["c"]


def test_probabilities_are_calibrated(routine):
    chances = routine.predict_proba([each[:k] for each in TEST for k in range(len(each) + 1)])
    following = [label for each in TEST for label in [*(step.label for step in each), None]]
    came = np.array(following)[:, None] == np.array([*routine.classes_, None])
    assert_allclose(chances.sum(axis=1), 1)
    for low, high in pairwise([0, 0.1, 0.4, 0.7, 1]):
        own = (low <= chances) & (chances < high)
        assert came[own].mean() == pytest.approx(chances[own].mean(), abs=0.1)


def test_the_methods_agree(routine):
    prefixes = [each[:k] for each in TEST[:6] for k in range(1, len(each))]
    named = routine.predict(prefixes)
    assert named.tolist() == [routine.next_steps(each)[0].label for each in prefixes]
    truth = [step.label for each in TEST[:6] for step in each[1:]]
    assert routine.score(TEST[:6]) == np.mean(named == truth)
    chances = [step.probability for step in routine.next_steps(prefixes[1])]
    assert chances == sorted(routine.predict_proba(prefixes)[1], reverse=True)


@pytest.mark.parametrize("coverage", [0.5, 0.8])
def test_intervals_hold_their_share_of_starts(routine, coverage):
    model = routine if coverage == 0.8 else RoutineForecaster(coverage=coverage).fit(TRAIN)
    rng, inside = np.random.default_rng(0), []
    for each in TEST[:30]:
        for k, (step, following) in enumerate(pairwise(each), start=1):
            now = int(rng.integers(step.start, following.start))
            (own,) = [s for s in model.next_steps(each[:k], now) if s.label == following.label]
            assert own.interval[0] <= own.frames_until <= own.interval[1]
            # Frames are whole, so a start on the interval's edge counts as half inside.
            inside.append(np.sign(following.start - now - np.array(own.interval)) @ [0.5, -0.5])
    assert np.mean(inside) == pytest.approx(coverage, abs=0.08)


def test_the_time_counts_down_through_a_step_and_the_pause_after_it():
    routine = RoutineForecaster().fit([run("abc", 100, 20)] * 6)
    waits = [routine.next_steps([("a", 0, min(now, 100))], now)[0] for now in (1, 60, 110, 150)]
    assert [step.frames_until for step in waits] == [119, 60, 10, 0]
    assert routine.next_steps([("a", 0, 10**9)])[0].frames_until < 10**6


def test_a_slow_person_is_expected_later(routine):
    labels = ["fetch bowl", "pour cereal", "pour milk"]
    slow, quick = ([*run(labels, n), ("cut banana", 3 * n, 3 * n + 5)] for n in (90, 45))
    assert (
        routine.next_steps(slow)[0].frames_until > 1.2 * routine.next_steps(quick)[0].frames_until
    )


def test_the_future_end_of_the_present_step_is_not_read(routine):
    known, cut = ([("fetch bowl", 20, end)] for end in (500, 40))
    assert routine.next_steps(known, now=40) == routine.next_steps(cut)


def test_unknown_labels_are_passed_over(routine):
    plain = run(["fetch bowl", "cut banana"])
    steps = routine.next_steps([*plain, ("sneeze", 30, 35)])
    assert [step[:2] for step in steps] == [step[:2] for step in routine.next_steps(plain)]
    assert np.isfinite([step.interval for step in steps]).all()
    assert routine.missed_steps([*plain, ("sneeze", 30, 35)]) == []
    assert routine.score([[*TEST[0], ("sneeze", 9000, 9001)]]) < routine.score(TEST[:1])


def test_correct_runs_in_any_usual_order_raise_no_alarm(routine):
    assert not [each for each in TEST for k in range(len(each)) if routine.missed_steps(each[:k])]
    assert not [each for each in TEST if routine.missed_steps(each, finished=True)]


def test_a_needed_step_is_missed_until_it_is_done_and_an_optional_one_never(routine):
    for each in make_routines(5, omit=["pour milk", "add honey"]).segments:
        assert routine.missed_steps(each) == ["pour milk"]
        assert routine.missed_steps([*each, ("pour milk", 9000, 9050)], finished=True) == []


def test_the_last_step_is_missed_only_when_the_run_is_finished(routine):
    assert routine.missed_steps(TEST[0][:-1]) == []
    assert routine.missed_steps(TEST[0][:-1], finished=True) == ["serve"]


def test_a_step_is_needed_in_each_round():
    assert rules(*["abcabc"] * 6)("abcac") == "b"


def test_a_step_is_needed_at_the_end_only_by_its_own_recipe():
    missed = rules(*["aoc"] * 6, *["ab"] * 6)
    assert (missed("ao", True), missed("ab", True)) == ("c", "")


def test_orders_that_held_by_chance_raise_few_alarms():
    rng, alarms = np.random.default_rng(0), []
    for _ in range(10):
        orders = ["".join(rng.permutation(list("abcdefgh"))) + "z" for _ in range(15)]
        missed = rules(*orders[:5])
        alarms += [any(missed(order[:k]) for k in range(9)) for order in orders[5:]]
        assert missed(orders[0].replace("a", ""), True) == "a"
    assert np.mean(alarms) < 0.15


def test_mistakes_in_training_hide_no_other_step_and_can_be_tolerated():
    orders = ["abcde"] * 19 + ["acde"]
    assert (rules(*orders)("acde"), rules(*orders)("abde")) == ("", "c")
    assert rules(*orders, tolerance=0.05)("acde") == "b"


def test_it_cross_validates_by_group():
    scores = cross_val_score(RoutineForecaster(), TRAIN, groups=DATA.groups[:40], cv=GroupKFold(2))
    assert scores.min() > 0.75


def test_spans_may_be_tables_unordered_or_overlapping(routine):
    table = pd.DataFrame([step[:3] for step in TEST[0][:4]], columns=["label", "start", "end"])
    assert routine.next_steps(table[::-1]) == routine.next_steps(TEST[0][:4])
    overlapping = [(a.label, a.start, b.start + 9) for a, b in pairwise(TEST[0][:5])]
    assert_array_equal(routine.predict_proba([overlapping]), routine.predict_proba([table]))


@pytest.mark.parametrize("runs", [[[(7, 0, 1)]], [[], run([1, 2])], [run([1, 1, 1])] * 2])
def test_the_least_data_gives_finite_answers(runs):
    routine = pickle.loads(pickle.dumps(RoutineForecaster().fit(runs)))
    for so_far in [], runs[-1]:
        steps = routine.next_steps(so_far)
        assert sum(step.probability for step in steps) == pytest.approx(1)
        assert np.isfinite([step.interval for step in steps]).all()


@pytest.mark.parametrize("orders", [["abc" * 40], ["abc"] * 40 + ["abcd"]])
def test_a_sample_of_many_steps_teaches_the_order(monkeypatch, orders):
    monkeypatch.setattr(_routine, "_MOST_STEPS", 50)
    assert fit(*orders).predict([run("a"), run("ab")]).tolist() == ["b", "c"]


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([run("ab"), [("a", 5, 2)]], r"X\[1\] holds \('a', 5, 2\)"),
        ([[("a", 0.5, 2)]], r"X\[0\] holds \('a', 0.5, 2\)"),
        ([[(None, 0, 2)]], r"X\[0\] holds \(None, 0, 2\)"),
        ([[(np.nan, 0, 2)]], "text or a finite number"),
        ([run(["a", 1])], "all text or all numbers"),
        (run("ab"), "segments come in a list"),
        ({"file": run("ab")}, "of a dict, give its values"),
        ([], "X is empty"),
        ([[]], "No run in X has a step"),
        ([run(range(501))], "at most 500"),
    ],
)
def test_bad_runs_are_named(runs, message):
    with pytest.raises(ValueError, match=message):
        RoutineForecaster().fit(runs)


def test_bad_questions_are_refused(routine):
    with pytest.raises(ValueError, match=r"so_far holds \('a', 3, 3\)"):
        routine.missed_steps([("a", 3, 3)])
    with pytest.raises(ValueError, match="now is 4, but so_far holds a step that starts at 10"):
        routine.next_steps(run("ab"), now=4)
    with pytest.raises(ValueError, match="no next step to score"):
        routine.score([run("a")])
    with pytest.raises(NotFittedError):
        RoutineForecaster().next_steps([])
