"""Mining, encoding and χ², written out literally."""

import numpy as np


def similarity(a, b, lam):
    return np.mean([np.exp(-lam * np.linalg.norm(x - y)) for x, y in zip(a, b, strict=True)])


def merge(items, pattern_of, lam, epsilon, max_candidates):
    groups = []
    for item in items:
        for leader, members in groups:
            if similarity(leader, pattern_of([item]), lam) > epsilon:
                members.append(item)
                break
        else:
            if len(groups) < max_candidates:
                groups.append((pattern_of([item]), [item]))
    return [members for _, members in groups]


def mine(X, lam, epsilon, min_length, max_length, psi, phi, max_candidates=np.inf, seed=0):
    """Return (pattern, support) pairs. A place is a recording's index and a first frame."""

    def windows(places, length):
        return [X[i][t : t + length] for i, t in places]

    def first_mean(places):
        return np.mean(windows(places, min_length), axis=0)

    def joined_mean(pairs):
        frames = [[] for _ in range(length + 1)]
        for pair in pairs:
            for shift, parent in enumerate(pair):
                for window in windows(parent["matches"], length):
                    for j, frame in enumerate(window):
                        frames[j + shift].append(frame)
        return np.array([np.mean(each, axis=0) for each in frames])

    def overlap(head, tail):
        pairs = zip(head["pattern"][1:], tail["pattern"])
        return all(similarity([a], [b], lam) >= epsilon for a, b in pairs)

    def candidate(pattern, places, parents=()):
        near = zip(places, windows(places, len(pattern)))
        matches = [place for place, window in near if similarity(pattern, window, lam) > epsilon]
        prolonged = bool(parents) and all(a is b for a, b in parents)
        return {"pattern": pattern, "matches": matches, "parents": parents, "prolonged": prolonged}

    def join(pairs):
        near = {
            (i, t - shift)
            for pair in pairs
            for shift, parent in enumerate(pair)
            for i, t in parent["matches"]
        }
        places = [(i, t) for i, t in near if 0 <= t < len(X[i]) - length]
        return candidate(joined_mean(pairs), places, pairs)

    places = [(i, t) for i, x in enumerate(X) for t in range(len(x) - min_length + 1)]
    places = [places[i] for i in np.random.RandomState(seed).permutation(len(places))]
    groups = merge(places, first_mean, lam, epsilon, max_candidates)
    candidates, found = [candidate(first_mean(group), group) for group in groups], []
    for length in range(min_length, max_length + 1):
        frequent = [each for each in candidates if len(each["matches"]) >= psi]
        frequent.sort(key=lambda each: -len(each["matches"]))
        pairs = [
            (a, b) for a in frequent for b in frequent if length < max_length and overlap(a, b)
        ]
        longer = [join(group) for group in merge(pairs, joined_mean, lam, epsilon, max_candidates)]
        used = {id(each) for a, b in pairs if a is not b for each in (a, b)} | {
            id(a)
            for child in longer
            for a, _ in child["parents"]
            if a["prolonged"] and len(child["matches"]) >= psi
        }
        found += [(c["pattern"], len(c["matches"])) for c in candidates if id(c) not in used]
        candidates = longer
    found = [(p, n) for p, n in found if (n >= psi if phi is None else n > phi)]
    return sorted(found, key=lambda entry: (len(entry[0]), -entry[1]))


def forms(codebook, speeds):
    """Return (index, frames) for each distinct length of each pattern, the shortest first."""
    found = []
    for index, pattern in enumerate(codebook):
        for length in {max(min(2, len(pattern)), round(len(pattern) / s)) for s in speeds}:
            times = np.linspace(0, len(pattern) - 1, length)
            columns = [np.interp(times, range(len(pattern)), column) for column in pattern.T]
            found.append((index, np.transpose(columns)))
    return sorted(found, key=lambda form: len(form[1]))


def scores(x, t, all_forms, lam):
    """Return (similarity, index, length) for each form that fits at frame t, the best first."""
    fitting = [(i, p) for i, p in all_forms if t + len(p) <= len(x)]
    found = [(similarity(p, x[t : t + len(p)], lam), i, len(p)) for i, p in fitting]
    return sorted(found, key=lambda score: -score[0])


def encode(x, codebook, lam, n_votes=1, n_levels=1, speeds=(1,)):
    levels = [np.zeros((2**level, len(codebook))) for level in range(n_levels)]
    all_forms = forms(codebook, speeds)
    for t in range(len(x)):
        for _, index, _ in scores(x, t, all_forms, lam)[:n_votes]:
            for cells in levels:
                cells[int((t + 0.5) * len(cells) / len(x)), index] += 1
    return np.concatenate(levels).ravel()


def chi2(X, Y):
    return np.array(
        [[sum((a - b) ** 2 / (a + b) for a, b in zip(x, y) if a + b) for y in Y] for x in X]
    )
