"""One-pass search for the likeliest division of a stream into actions and background.

Each class is a chain of links, and each link listens to one of the class's phases. A path enters a
chain at a cost that depends on its last action, stays on a link or moves to the next, and leaves
from the last. So an action has all its phases in order and a least length, but no greatest. This is
Viterbi's recurrence, where a path points to its last action in place of a table of choices.
"""

from typing import NamedTuple, Self

import numpy as np

from skaction._core import Array, bare, part
from skaction.detection._annotations import usual_lengths

#: The state of a step that is in no action. Each class's phases follow it.
BACKGROUND = 0
N_PHASES = 5
#: An action lasts at least this share of its class's lower quartile, up to so many steps.
_SHORTEST, _MOST_LINKS = 0.6, 30
#: Each order of two classes counts as seen this often, besides the times that it was.
_UNSEEN = 0.3
#: The share of the cost of entering that is credited on a chain's first link.
_CREDIT = 0.8
#: No state is less likely than this, so that a few odd steps cannot break an action.
_FLOOR = 3e-4
#: The columns of an action on a path: its start, and the class and end of the one before.
START, PREVIOUS, PREVIOUS_END = range(3)
#: The elements of a trellis's ``clock``: the steps so far, and the end of the last final action.
NOW, SETTLED = range(2)


class Action(NamedTuple):
    """A class and its steps."""

    code: int
    start: int
    end: int


def phases_of(code: int, n_steps: int) -> Array:
    """Return the states of a class, spread evenly over so many steps."""
    return 1 + N_PHASES * code + ((np.arange(n_steps) + 0.5) * N_PHASES // n_steps).astype(np.intp)


@part("Chains")
class Chains(NamedTuple):
    """The links of all classes, end to end, and what a path pays besides its states' costs."""

    #: For each link, its class and the state that it listens to.
    codes: Array
    states: Array
    #: The cost of entering the column's class after the row's. The last row is for a first action.
    transitions: Array
    #: The cost of each step in the background. It is inf where there is no background.
    idling: float
    #: For each link, the part of the cost of entering that is left out when the action under way is
    #: named. Otherwise an action would show only once it had made up for all of that cost.
    credits: Array

    @classmethod
    def learn(cls, spans: Array, stride: int, penalty: float, idling: float) -> Self:
        """Learn lengths and transitions. Entering a class costs ``penalty`` a root of a step."""
        steps, codes = usual_lengths(spans) / stride, spans["code"]
        n_classes = len(steps)
        n_links = np.clip(_SHORTEST * usual_lengths(spans, 0.25) / stride, 1, _MOST_LINKS).astype(
            np.intp
        )
        states = np.concatenate([phases_of(code, n) for code, n in enumerate(n_links)])
        follows = np.diff(spans["recording"], prepend=-1) == 0
        counts = np.full((n_classes + 1, n_classes), _UNSEEN)
        np.add.at(counts, (np.roll(codes, 1)[follows], codes[follows]), 1)
        surprise = -np.log(counts / counts.mean(axis=1, keepdims=True))
        # Of a class that was always alone in its recording, nothing says when it comes.
        surprise[:, ~np.isin(range(n_classes), codes[follows | np.roll(follows, -1)])] = 0
        transitions = surprise + penalty * np.sqrt(steps)
        links = np.arange(n_classes).repeat(n_links)
        ahead = np.concatenate([np.linspace(1, 0, n) for n in n_links])
        credits = _CREDIT * penalty * np.sqrt(steps)[links] * ahead
        return cls(links, states, transitions, float(idling), credits)


@part("Trellis")
class Trellis(NamedTuple):
    """All that the decoder remembers. It is changed in place."""

    #: For each link, the least cost of a path that is on it, and that path's action.
    link_costs: Array
    link_actions: Array
    #: For each class, and last for none: the least cost of a path that is between actions and whose
    #: last was of that class, and where that one ended.
    idle_costs: Array
    idle_ends: Array
    #: A ring by step and class: the best action that ended there.
    ended: Array
    clock: Array

    @classmethod
    def start(cls, chains: Chains, memory: int) -> Self:
        """Begin a search, which forgets an action that is not final after ``memory`` steps."""
        n_links, n_classes = len(chains.codes), chains.transitions.shape[1]
        return cls(
            np.full(n_links, np.inf),
            np.zeros((n_links, 3), np.int64),
            np.append(np.full(n_classes, np.inf), 0.0),
            np.zeros(n_classes + 1, np.int64),
            np.zeros((memory, n_classes, 3), np.int64),
            np.zeros(2, np.int64),
        )


def decode(
    probabilities: Array, chains: Chains, trellis: Trellis, delay: int
) -> tuple[list[Action], Array]:
    """Advance by some steps' probabilities of each state.

    Returns the actions that have now been over for ``delay`` on the best path; and for each step,
    the start of the action that was then under way, or -1.
    """
    costs = -np.log(probabilities + _FLOOR, dtype=np.float64)
    final = np.empty((len(costs) + len(trellis.ended), 3), np.int64)
    starts = np.empty(len(costs), np.int64)
    count = _decode(costs, chains, trellis, delay, final, starts)
    return [Action(*row) for row in final[:count].tolist()], starts


def open_actions(chains: Chains, trellis: Trellis) -> tuple[list[Action], Action | None]:
    """Return the best path's complete actions that are not final, and the one under way."""
    costs = trellis.link_costs - chains.credits
    link, code = costs.argmin(), int(trellis.idle_costs.argmin())
    if costs[link] > trellis.idle_costs[code]:
        return _trace_back(trellis, code, trellis.idle_ends.item(code)), None
    start, previous, previous_end = trellis.link_actions[link].tolist()
    under_way = Action(chains.codes.item(link), start, trellis.clock.item(NOW))
    return _trace_back(trellis, previous, previous_end), under_way


def last_actions(chains: Chains, trellis: Trellis) -> list[Action]:
    """Return the actions that are not final, for input that ends here.

    An action that is cut short counts only where there is no background to explain its steps.
    """
    if chains.idling == np.inf:
        complete, under_way = open_actions(chains._replace(credits=0 * chains.credits), trellis)
        return [*complete, under_way] if under_way else complete
    code = int(trellis.idle_costs.argmin())
    return _trace_back(trellis, code, trellis.idle_ends.item(code))


def decode_whole(probabilities: Array, chains: Chains) -> list[Action]:
    """Return the best division of a whole recording."""
    trellis = Trellis.start(chains, len(probabilities) + 1)
    decode(probabilities, chains, trellis, len(probabilities) + 1)
    return last_actions(chains, trellis)


def _trace_back(trellis: Trellis, code: int, end: int) -> list[Action]:
    (now, settled), (memory, n_classes, _) = trellis.clock.tolist(), trellis.ended.shape
    actions = []
    while code < n_classes and end > now - memory:
        start, previous, previous_end = trellis.ended[end % memory, code].tolist()
        if start < settled:
            break
        actions.append(Action(code, start, end))
        code, end = previous, previous_end
    return actions[::-1]


@bare
def _decode(
    costs: Array, chains: Chains, trellis: Trellis, delay: int, final: Array, starts: Array
) -> int:
    link_costs, actions, idle_costs, idle_ends, ended, clock = trellis
    codes, states, transitions, idling, credits = chains
    n_links, memory, n_classes, n_final = len(codes), ended.shape[0], ended.shape[1], 0
    for t in range(len(costs)):
        # Each path stays on its link, moves on from the link before, or enters the chain.
        leader, named = 0, 0
        for link in range(n_links - 1, -1, -1):
            code = codes[link]
            if link > 0 and codes[link - 1] == code:
                if link_costs[link - 1] < link_costs[link]:
                    link_costs[link] = link_costs[link - 1]
                    for column in range(3):
                        actions[link, column] = actions[link - 1, column]
            else:
                for last in range(n_classes + 1):
                    if idle_costs[last] + transitions[last, code] < link_costs[link]:
                        link_costs[link] = idle_costs[last] + transitions[last, code]
                        actions[link, START] = clock[NOW]
                        actions[link, PREVIOUS] = last
                        actions[link, PREVIOUS_END] = idle_ends[last]
            link_costs[link] += costs[t, states[link]]
        clock[NOW] += 1
        now = clock[NOW]

        # Paths between actions spend the step in the background, unless leaving a chain is cheaper.
        for last in range(n_classes + 1):
            idle_costs[last] += costs[t, BACKGROUND] + idling
        for link in range(n_links):
            code = codes[link]
            if link_costs[link] < link_costs[leader]:
                leader = link
            if link_costs[link] - credits[link] < link_costs[named] - credits[named]:
                named = link
            is_last = link + 1 == n_links or codes[link + 1] != code
            if is_last and link_costs[link] < idle_costs[code]:
                idle_costs[code], idle_ends[code] = link_costs[link], now
                for column in range(3):
                    ended[now % memory, code, column] = actions[link, column]

        # The best path of all. Its cost is taken from every path's, so that none drifts.
        newest, newest_end = actions[leader, PREVIOUS], actions[leader, PREVIOUS_END]
        least, starts[t] = link_costs[leader], actions[named, START]
        for last in range(n_classes + 1):
            if idle_costs[last] < least:
                least, newest, newest_end = idle_costs[last], last, idle_ends[last]
            if idle_costs[last] < link_costs[named] - credits[named]:
                starts[t] = -1
        for last in range(n_classes + 1):
            idle_costs[last] -= least
        for link in range(n_links):
            link_costs[link] -= least

        # Its oldest open action becomes final when it is due, which ends all paths that overlap it.
        while now > delay:
            code, end, oldest, oldest_end = newest, newest_end, -1, now
            while code < n_classes and end > now - memory:
                slot = end % memory
                if ended[slot, code, START] < clock[SETTLED]:
                    break
                oldest, oldest_end = code, end
                code, end = ended[slot, code, PREVIOUS], ended[slot, code, PREVIOUS_END]
            if oldest < 0 or oldest_end + delay > now:
                break
            final[n_final, 0] = oldest
            final[n_final, 1] = ended[oldest_end % memory, oldest, START]
            final[n_final, 2] = clock[SETTLED] = oldest_end
            n_final += 1
            for link in range(n_links):
                if actions[link, START] < oldest_end:
                    link_costs[link] = np.inf
    return n_final
