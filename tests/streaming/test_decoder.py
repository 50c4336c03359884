import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from skaction._engine._distances import ROWS
from skaction.streaming._decoder import REBASE, RULE, decode, lay_out, new_trellis, open_spans
from skaction.streaming._space import SKETCH_LENGTH, motion, project, sketch, spread
from skaction.streaming._verifier import Head


def naive_spans(frames, margins, prototypes, penalty, delay, longest):
    """The search with a (cost, start) pair in each cell, and whole histories."""
    rows = [[(np.inf, 0)] * len(each) for each in prototypes]
    best, histories, final, floor = 0.0, [[]], [], 0
    for t, frame in enumerate(frames):
        costs = [np.linalg.norm(each - frame, axis=1) for each in prototypes]
        for p, own in enumerate(costs):
            old = [(np.inf, 0), (best, t), *rows[p]]
            steps = [min(old[j : j + 3]) for j in range(len(own))]
            rows[p] = [(cost + total, start) for cost, (total, start) in zip(own, steps)]
        best += min(own.min() for own in costs) + margins[t]
        history, (total, start) = histories[-1], min(row[-1] for row in rows)
        if total + penalty < best:
            best, history = total + penalty, [*histories[start], (start, t + 1)]
        histories.append(history)
        total, start = min(min(row) for row in rows)
        for span in histories[start if total + penalty < best else t + 1]:
            if span[0] >= floor and span[1] + delay <= t + 1:
                final.append(span)
                floor = span[1]
        oldest = max(floor, t + 1 - longest if (t + 1) % REBASE == 0 else 0)
        rows = [[cell if cell[1] >= oldest else (np.inf, 0) for cell in row] for row in rows]
    return final + [span for span in histories[-1] if span[0] >= floor]


def spans(frames, margins, prototypes, penalty, delay, longest, now=0):
    lanes = lay_out(prototypes)
    trellis = new_trellis(lanes, 2 * (longest + REBASE) + delay, now)
    costs = np.empty((ROWS, len(lanes.frames), lanes.frames.shape[2]), np.float32)
    found = decode(frames, margins, lanes, trellis, RULE, penalty, delay, longest, costs)
    return found + open_spans(trellis, now + len(frames))


def random_case(seed, n_prototypes):
    rng = np.random.default_rng(seed)
    prototypes = [rng.normal(size=(rng.integers(1, 9), 3)) for _ in range(n_prototypes)]
    return rng.normal(size=(100, 3)).astype(np.float32), rng.normal(0.7, 1, 100), prototypes


@given(st.integers(0, 999), st.sampled_from([1, 3, 20]), st.integers(0, 9), st.integers(5, 40))
def test_decoder_equals_its_naive_twin(seed, n_prototypes, delay, longest):
    case = *random_case(seed, n_prototypes), 0.8, delay, longest
    assert spans(*case) == naive_spans(*case)


def test_spans_stay_exact_past_the_integers_of_float32():
    case, late = (*random_case(0, 5), 0.8, 3, 30), 2**40
    assert len(spans(*case)) > 3
    assert [(a - late, b - late) for a, b in spans(*case, now=late)] == spans(*case)


@given(st.integers(1, 50))
def test_summaries_equal_their_definitions(n):
    rng = np.random.default_rng(n)
    frames, centre, directions = (
        rng.normal(size=(n, 4)),
        rng.normal(size=4),
        rng.normal(size=(4, 2)),
    )
    stretched = frames.repeat(SKETCH_LENGTH, axis=0).reshape(SKETCH_LENGTH, n, 4)
    np.testing.assert_allclose(sketch(frames, SKETCH_LENGTH), stretched.mean(axis=1), atol=1e-12)
    np.testing.assert_allclose(spread(frames) ** 2, ((frames - frames.mean(0)) ** 2).sum() / n)
    average, expected = np.zeros(4), []
    for frame in frames:
        average = 0.75 * average + 0.25 * frame
        expected.append(np.linalg.norm(frame - average))
    np.testing.assert_allclose(motion(frames, np.zeros(4), 0.25), expected)
    frames[0, 0] = np.nan
    projected = np.nan_to_num(frames - centre) @ directions
    np.testing.assert_allclose(project(frames, centre, directions), projected, atol=1e-5)


def test_scores_equal_their_definition():
    rng, owners = np.random.default_rng(0), np.arange(9) % 4 - 1
    head = Head(2.0, rng.normal(0, 0.5, (9, 3)), rng.uniform(1, 2, 3), owners)
    costs = rng.uniform(0.5, 4, (50, 9))
    scores = np.exp(-costs / 2) @ head.weights
    codes = scores.argmax(axis=1)
    least = np.array([row[owners == code].min() for row, code in zip(costs, codes)])
    best = scores.max(axis=1) * np.minimum(head.usual[codes] / least, 1.3) ** 0.5
    np.testing.assert_allclose(head.best(costs), [codes, best.clip(0, 1), least])
