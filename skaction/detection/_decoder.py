"""One-pass search for the likeliest division of a stream into actions and background.

Each class is a chain of links, and each link listens to one of the class's phases. A path enters a
chain for a penalty, stays on a link or moves to the next, and leaves from the last. So an action
has all its phases in order and a least length, but no greatest. This is Viterbi's recurrence, where
a path carries its first step in place of a table of choices.
"""

from typing import NamedTuple

import numpy as np

from skaction._core import Array, inline, kernel

#: The state of a step that is in no action.
BACKGROUND = 0


class Chains(NamedTuple):
    """The links of all classes, end to end."""

    #: For each link, its class and the state that it listens to.
    codes: Array
    states: Array
    #: For each class, the cost of entering it.
    penalties: Array
    #: The cost of each step in the background, besides its state's.
    idling: float


class Trellis(NamedTuple):
    """All that the search remembers. It is changed in place."""

    #: For each link, the least cost of a path that is on it, and the step at which that entered.
    costs: Array
    origins: Array
    #: A ring by step: the class, start and end of the last action on the best path that is in none.
    last: Array
    #: One element each: that path's cost, the steps so far, the end of the last final action, and
    #: the link of the best path of all, or -1 if that is in no action.
    idle: Array
    now: Array
    floor: Array
    leader: Array


def new_trellis(chains: Chains, memory: int) -> Trellis:
    """Start a search, in which an action that is not final is forgotten after ``memory`` steps."""
    n, counts = len(chains.codes), (np.full(1, value) for value in (0, 0, -1))
    return Trellis(
        np.full(n, np.inf), np.zeros(n, int), np.full((memory, 3), -1), np.zeros(1), *counts
    )


@kernel
def decode(
    probabilities: Array, chains: Chains, trellis: Trellis, delay: int
) -> list[tuple[int, int, int]]:
    """Advance, and return the actions that have now been over for ``delay`` on the best path."""
    final = [(0, 0, 0) for _ in range(0)]
    for row in probabilities:
        _step(row, chains, trellis)
        now, leader = trellis.now[0], trellis.leader[0]
        for action in open_actions(trellis, now if leader < 0 else trellis.origins[leader]):
            if action[2] + delay <= now:
                final.append(action)
                trellis.floor[0] = action[2]
                for link in range(len(trellis.costs)):
                    if trellis.origins[link] < action[2]:
                        trellis.costs[link] = np.inf
    return final


@inline
def _step(row: Array, chains: Chains, trellis: Trellis) -> None:
    costs, origins, last, now = trellis.costs, trellis.origins, trellis.last, trellis.now[0]
    idle = trellis.idle[0] - np.log(row[BACKGROUND]) + chains.idling
    code, start, end = last[now % len(last)]
    least, leader = np.inf, -1
    for link in range(len(costs) - 1, -1, -1):
        own = chains.codes[link]
        if link and chains.codes[link - 1] == own:
            before, origin = costs[link - 1], origins[link - 1]
        else:
            before, origin = trellis.idle[0] + chains.penalties[own], now
        if before < costs[link]:
            costs[link], origins[link] = before, origin
        costs[link] -= np.log(row[chains.states[link]])
        if costs[link] < least:
            least, leader = costs[link], link
        if (link + 1 == len(costs) or chains.codes[link + 1] != own) and costs[link] < idle:
            idle, code, start, end = costs[link], own, origins[link], now + 1
    at = (now + 1) % len(last)
    last[at, 0], last[at, 1], last[at, 2] = code, start, end
    trellis.now[0], trellis.leader[0] = now + 1, leader if least <= idle else -1
    trellis.idle[0] = idle - min(least, idle)
    for link in range(len(costs)):
        costs[link] -= min(least, idle)


@kernel
def open_actions(trellis: Trellis, at: int) -> list[tuple[int, int, int]]:
    """Return, in order, the actions that are not final on the best path that is in none ``at``."""
    actions = [(0, 0, 0) for _ in range(0)]
    while at > trellis.now[0] - len(trellis.last):
        code, start, end = trellis.last[at % len(trellis.last)]
        if start < trellis.floor[0] or end <= trellis.now[0] - len(trellis.last):
            break
        actions.append((code, start, end))
        at = start
    return actions[::-1]
