"""Triton kernels of the soft costs and their gradients.

The recurrence is that of :mod:`skaction._engine._recurrence`, and the pass back that of
:mod:`skaction._engine._backward`. A program runs a strip of ``ROWS`` rows, with a thread a row.
Each row is one column behind the row above, so a step computes an antidiagonal, and tables are
stored by antidiagonals to keep its cells together. A pair's strips run at once, each behind its
neighbour. A step loads what the next one needs, so each loop begins a step early.

A state is ``cost * rate`` in float64 for either input: shares depend on differences of states,
which float32 would lose on a long path. Only those differences drop to the input's precision.
"""

import triton
import triton.language as tl
from triton.language import tensor as Value
from triton.language.extra import libdevice

import skaction._engine._recurrence as _recurrence

INF = tl.constexpr(float("inf"))
ASYMMETRIC, OTAM = tl.constexpr(_recurrence.ASYMMETRIC), tl.constexpr(_recurrence.OTAM)
OVER_QUERY = tl.constexpr(_recurrence.OVER_QUERY)
OVER_BOTH = tl.constexpr(_recurrence.OVER_BOTH)
# Steps that memory is fetched ahead, and steps between two strips' meetings.
_AHEAD, _LAP = tl.constexpr(12), tl.constexpr(32)
_FINISHED = tl.constexpr(2**31 - 1)
# A tile is computed anew from differences where the product form has lost more than four bits.
_MOST_CANCELLED = tl.constexpr(16)


@triton.jit
def _at(i: Value, diagonal: Value, N: Value, M: Value) -> Value:
    """Return the place of row i's cell on an antidiagonal; they wrap round to fill N × M."""
    return (diagonal % M) * N + i


@triton.jit
def _turn(offset: Value, by: Value, size: Value) -> Value:
    """Move an antidiagonal's offset by at most the table's size, without a division."""
    offset += by
    return tl.where(offset >= size, offset - size, tl.where(offset < 0, offset + size, offset))


@triton.jit
def _lengths(lengths: Value, pair: Value, N: Value, M: Value) -> Value:
    if lengths is not None:
        N, M = tl.load(lengths + 2 * pair), tl.load(lengths + 2 * pair + 1)
    return N, M


@triton.jit
def _prefetch(pointers: Value) -> None:
    """Bring memory into the cache early, since a step has no other work to hide the wait behind."""
    tl.inline_asm_elementwise(
        "prefetch.global.L2 [$1]; mov.u32 $0, 0;",
        "=r,l",
        [pointers.to(tl.int64)],
        dtype=tl.int32,
        is_pure=False,
        pack=1,
    )


@triton.jit
def _log2(x: Value) -> Value:
    return libdevice.fast_log2f(x) if x.dtype == tl.float32 else tl.log2(x)


@triton.jit
def _weights(diagonal: Value, up: Value, third: Value, dtype: tl.constexpr) -> Value:
    """Return the least of three states, and their weights relative to it."""
    least = tl.where(diagonal < up, diagonal, up)
    least = tl.where(third < least, third, least)
    least = tl.where(least < INF, least, 0.0)
    return (
        least,
        tl.exp2((least - diagonal).to(dtype)),
        tl.exp2((least - up).to(dtype)),
        tl.exp2((least - third).to(dtype)),
    )


@triton.jit
def _by_product(rows: Value, columns: Value, centre: Value, n_features: Value) -> Value:
    """Return squared distances as |x|² + |y|² - 2 x·y about a centre, and their first two terms."""
    products = tl.zeros((columns.shape[0], rows.shape[0]), tl.float32)
    x_squares = tl.zeros((rows.shape[0], 16), tl.float32)
    y_squares = tl.zeros((columns.shape[0], 16), tl.float32)
    for first in range(0, n_features, 16):
        k = first + tl.arange(0, 16)[None, :]
        origin = tl.load(centre + k, k < n_features, 0.0)
        x = tl.load(rows[:, None] + k, k < n_features, 0.0) - origin
        y = tl.load(columns[:, None] + k, k < n_features, 0.0) - origin
        products += tl.dot(y, tl.trans(x), input_precision="tf32x3")
        x_squares += x * x
        y_squares += y * y
    norms = tl.sum(x_squares, 1)[None, :] + tl.sum(y_squares, 1)[:, None]
    return norms - 2 * products, norms


@triton.jit(do_not_specialize=["N", "M"])
def frame_costs(
    x: Value,
    y: Value,
    lengths: Value,
    cells: Value,
    N: Value,
    M: Value,
    n_features: Value,
    ROOT: tl.constexpr,
    PRODUCT: tl.constexpr,
    TILE: tl.constexpr,
    STEP: tl.constexpr,
) -> None:
    """Set a tile of ``cells`` to its frame costs, or to NaN where they are not finite."""
    down, across = tl.cdiv(N, TILE), tl.cdiv(M, TILE)
    pair, tile = (tl.program_id(0) // (down * across)).to(tl.int64), tl.program_id(0)
    n, m = _lengths(lengths, pair, N, M)
    top, left = tile % down * TILE, tile // down % across * TILE
    if top < n and left < m:
        i, j = top + tl.arange(0, TILE), left + tl.arange(0, TILE)
        rows = x + (pair * N + tl.minimum(i, n - 1)) * n_features
        columns = y + (pair * M + tl.minimum(j, m - 1)) * n_features
        total, exact = tl.zeros((TILE, TILE), x.dtype.element_ty), 1
        if PRODUCT:
            total, norms = _by_product(rows, columns, x + (pair * N + top) * n_features, n_features)
            exact = tl.max(tl.where(total * _MOST_CANCELLED > norms, 0, 1))
        if exact:
            total = tl.zeros((TILE, TILE), x.dtype.element_ty)
            for k in range(0, n_features, STEP):
                for each in tl.static_range(STEP):
                    row, column = tl.load(rows + k + each), tl.load(columns + k + each)
                    difference = row[None, :] - column[:, None]
                    total += difference * difference
        total = tl.where(total < INF, tl.sqrt(total) if ROOT else total, float("nan"))
        # Shear the tile, so that neighbouring threads write along an antidiagonal.
        shear = (tl.arange(0, TILE)[:, None] - tl.arange(0, TILE)[None, :]) & (TILE - 1)
        places = cells + pair * N * M + _at(i[None, :], i[None, :] + left + shear, N, M)
        tl.store(places, tl.gather(total, shear, 0), (i < n)[None, :] & (left + shear < m))


@triton.jit
def _state(states: Value, i: Value, j: Value, N: Value, M: Value) -> Value:
    return tl.load(states + _at(i, i + j, N, M), (i >= 0) & (j >= 0), INF)


@triton.jit
def _path_start(
    states: Value, i: Value, j: Value, N: Value, M: Value, MOVES: tl.constexpr
) -> Value:
    """Follow the least predecessors back to where an open path starts; the diagonal wins a tie."""
    while i > 0:
        diagonal, up = _state(states, i - 1, j - 1, N, M), _state(states, i - 1, j, N, M)
        third_i, third_j = (i - 1, j - 2) if MOVES == ASYMMETRIC else (i, j - 1)
        takes_third = _state(states, third_i, third_j, N, M) < tl.minimum(diagonal, up)
        i = tl.where(takes_third, third_i, i - 1)
        j = tl.where(takes_third, third_j, tl.where(diagonal <= up, j - 1, j))
        j = tl.maximum(j, 0)
    if MOVES != ASYMMETRIC:
        while _state(states, i, j - 1, N, M) < 0:
            j -= 1
    return j


@triton.jit
def _wait(counter: Value, least: Value) -> None:
    while tl.atomic_add(counter, 0, sem="acquire") < least:
        pass


@triton.jit
def _forward(
    cells: Value,
    states: Value,
    counter: Value,
    top: Value,
    n: Value,
    m: Value,
    N: Value,
    M: Value,
    band: Value,
    rate: Value,
    MOVES: tl.constexpr,
    OPEN_START: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """Fill in a strip's states. Its counter of steps follows that of the strip above."""
    dtype: tl.constexpr = cells.dtype.element_ty
    row, size, stop = tl.arange(0, ROWS), N * M, tl.minimum(top + ROWS, n) + m - 1
    i = top + row
    # Values of their own, not names for one: Triton would not see `skip` change in the loop.
    zero_column = (i > 0) & (MOVES == OTAM)
    left = tl.where(zero_column, 0.0, INF).to(tl.float64)
    diagonal = tl.where(zero_column, 0.0, INF).to(tl.float64)
    skip, edge = tl.full((ROWS,), INF, tl.float64), tl.full((ROWS,), INF, tl.float64)
    cost = tl.zeros((ROWS,), dtype)
    here, ahead = _at(0, top + M - 1, N, M), _at(0, top + _AHEAD, N, M)
    for first in range(top - 1, stop, _LAP):
        if top > 0:
            _wait(counter - 1, tl.minimum(first + _LAP, top + m - 1))
        for step in range(first, tl.minimum(first + _LAP, stop)):
            j, following = step - i, _turn(here, N, size)
            inside, next_inside = (i < n) & (j >= 0) & (j < m), (i < n) & (j >= -1) & (j < m - 1)
            next_cost = tl.load(cells + following + i, next_inside, 0.0)
            next_edge = tl.load(states + here + i - 1, next_inside & (row == 0) & (i > 0), INF)
            _prefetch(cells + ahead + tl.minimum(i, N - 1))
            up = tl.where(row == 0, edge, tl.gather(left, tl.maximum(row - 1, 0), 0))
            starts = (i == 0) if OPEN_START else (i == 0) & (j == 0)
            entry = tl.where(starts, 0.0, INF if MOVES == OTAM else up).to(tl.float64)
            least, a, b, c = _weights(diagonal, entry, skip if MOVES == ASYMMETRIC else left, dtype)
            state = (cost.to(tl.float64) * rate + least) - _log2(a + b + c).to(tl.float64)
            state = tl.where(tl.abs(i - j) <= band, state, INF)
            tl.store(states + here + i, state, inside)
            left, skip = tl.where(inside, state, left), diagonal
            diagonal = tl.where(inside, up, diagonal)
            cost, edge, here, ahead = next_cost, next_edge, following, _turn(ahead, N, size)
        tl.debug_barrier()
        tl.atomic_xchg(counter, first + _LAP, sem="release")


@triton.jit
def _finish(
    states: Value,
    cost: Value,
    ends: Value,
    n: Value,
    m: Value,
    N: Value,
    M: Value,
    rate: Value,
    MOVES: tl.constexpr,
    OPEN_START: tl.constexpr,
    OPEN_END: tl.constexpr,
    DIVISOR: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """Set a pair's cost from its states.

    ``ends`` gets the last column, the least state that a path ends with, and the mass of a path
    that ends so, over the divisor: 0 without a path, and NaN where the cost is.
    """
    # Paths end in the last row or, under OTAM, in the last column.
    best, end, total, broken = tl.full((), INF, tl.float64), m - 1, tl.full((), 1, tl.float64), 0
    for first in range(0 if OPEN_END or MOVES == OTAM else m - 1, n if MOVES == OTAM else m, ROWS):
        k = first + tl.arange(0, ROWS)
        if MOVES == OTAM:
            last = _state(states, tl.where(k < n, k, -1), m - 1, N, M)
        else:
            last = _state(states, n - 1, tl.where(k < m, k, -1), N, M)
        broken += tl.sum((last != last).to(tl.int32))
        least_here, place = tl.min(last, 0, return_indices=True)
        if OPEN_END:
            end = tl.where(least_here < best, first + place, end)
        best = tl.minimum(best, least_here)
    if MOVES == OTAM:
        total -= 1
        for first in range(0, n, ROWS):
            k = first + tl.arange(0, ROWS)
            last = _state(states, tl.where(k < n, k, -1), m - 1, N, M)
            total += tl.sum(tl.exp2(best - last) * tl.where(k < n - 1, 2, 1))
    over = n
    if DIVISOR != OVER_QUERY:
        over = end + 1 + (n if DIVISOR == OVER_BOTH else 0)
        if OPEN_START:
            over -= _path_start(states, n - 1, end, N, M, MOVES)
    best = tl.where(broken > 0, float("nan"), best)
    tl.store(cost, (best - tl.log2(total)) / rate / over)
    tl.store(ends, end)
    tl.store(ends + 1, best)
    mass = tl.where(broken > 0, best, 1 / (total * over))
    tl.store(ends + 2, tl.where(best == INF, 0.0, mass))


@triton.jit
def _backward(
    cells: Value,
    states: Value,
    counter: Value,
    ends: Value,
    corridor: Value,
    top: Value,
    n: Value,
    N: Value,
    M: Value,
    NEGLIGIBLE: tl.constexpr,
    ROOT: tl.constexpr,
    MOVES: tl.constexpr,
    OPEN_START: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """Replace a strip's frame costs by the weights of their frames' differences in the gradient.

    ``corridor`` gets each row's half-open range of columns that have mass. In the first row, a
    state that is no longer needed gives way to the mass that the row sends to the cell above it.
    The counter counts antidiagonals back from the last, and comes before that of the strip below.
    """
    dtype: tl.constexpr = cells.dtype.element_ty
    row, size = tl.arange(0, ROWS), N * M
    i, end, best = top + row, tl.load(ends).to(tl.int32), tl.load(ends + 1)
    leftward = tl.where(i == n - 1, 1.0, 0.0).to(dtype)
    if MOVES == OTAM:
        last = _state(states, tl.where(i < n, i, -1), end, N, M)
        leftward = tl.exp2((best - last).to(dtype)) * tl.where(i < n - 1, 2, 1)
    sent, edge = tl.zeros((ROWS,), dtype), tl.zeros((ROWS,), tl.float64)
    sent_next, sent_later = tl.zeros((ROWS,), dtype), tl.zeros((ROWS,), dtype)
    diagonal, up = tl.zeros((ROWS,), tl.float64), tl.zeros((ROWS,), tl.float64)
    third, distance = tl.zeros((ROWS,), tl.float64), tl.zeros((ROWS,), dtype)
    low, high = tl.full((ROWS,), M, tl.int32), tl.zeros((ROWS,), tl.int32)
    below, stop = tl.maximum(n - top - ROWS, 0), n + end - top
    here, ahead = _at(0, n + end - below, N, M), _at(0, n + end - below + _AHEAD * (M - 1), N, M)
    for first in range(below - 1, stop, _LAP):
        if below > 0:
            _wait(counter + 1, tl.minimum(first + _LAP, stop - ROWS))
        for step in range(first, tl.minimum(first + _LAP, stop)):
            j, following = n - 1 + end - step - i, _turn(here, -N, size)
            inside, next_inside = (
                (i < n) & (j >= 0) & (j <= end),
                (i < n) & (j > 0) & (j <= end + 1),
            )
            one_back = _turn(following, -N, size)
            two_back, has_above = _turn(one_back, -N, size), next_inside & (i > 0)
            has_below = next_inside & (row == ROWS - 1) & (i < n - 1)
            next_edge = tl.load(states + here + i + 1, has_below, 0.0)
            next_diagonal = tl.load(states + two_back + i - 1, has_above & (j > 1), INF)
            next_up = tl.load(states + one_back + i - 1, has_above & (MOVES != OTAM), INF)
            if MOVES == ASYMMETRIC:
                skipped = states + _turn(two_back, -N, size) + i - 1
                next_third = tl.load(skipped, has_above & (j > 2), INF)
            else:
                next_third = tl.load(states + one_back + i, next_inside & (j > 1), INF)
            _prefetch(states + ahead + tl.minimum(i, N - 1))
            if ROOT:
                next_distance = tl.load(cells + following + i, next_inside, 0.0)
                _prefetch(cells + ahead + tl.minimum(i, N - 1))

            entry = tl.where((i == 0) & OPEN_START, 0.0, up)
            _least, a, b, c = _weights(diagonal, entry, third, dtype)
            received = tl.gather(sent, tl.minimum(row + 1, ROWS - 1), 0)
            mass = tl.where(row == ROWS - 1, edge.to(dtype), received) + leftward
            counts = inside & (mass > NEGLIGIBLE)
            mass = tl.where(counts, mass, 0.0)
            share = mass / tl.maximum(a + b + c, 1.0)
            sent, sent_next = share * b + sent_next, share * a + sent_later
            if MOVES == ASYMMETRIC:
                sent_later = share * c
            leftward = tl.where(inside, 0.0 if MOVES == ASYMMETRIC else share * c, leftward)
            weight = tl.where(distance > 0, mass / distance, 0.0) if ROOT else 2 * mass
            tl.store(cells + here + i, weight, inside)
            tl.store(states + here + i, sent.to(tl.float64), inside & (row == 0))
            low, high = tl.where(counts, j, low), tl.maximum(high, tl.where(counts, j + 1, 0))
            diagonal, up, third, edge = next_diagonal, next_up, next_third, next_edge
            if ROOT:
                distance = next_distance
            here, ahead = following, _turn(ahead, -N, size)
        tl.debug_barrier()
        tl.atomic_xchg(counter, first + _LAP, sem="release")
    tl.store(corridor + i, low, i < n)
    tl.store(corridor + N + i, high, i < n)


@triton.jit(do_not_specialize=["n_pairs", "N", "M", "band"])
def sweep(
    cells: Value,
    states: Value,
    lengths: Value,
    costs: Value,
    ends: Value,
    corridor: Value,
    counters: Value,
    n_pairs: Value,
    N: Value,
    M: Value,
    band: Value,
    rate: tl.float64,
    NEGLIGIBLE: tl.constexpr,
    ROOT: tl.constexpr,
    MOVES: tl.constexpr,
    OPEN_START: tl.constexpr,
    OPEN_END: tl.constexpr,
    DIVISOR: tl.constexpr,
    ROWS: tl.constexpr,
) -> None:
    """Run one strip forward or, in the second half of a grid that has one, back.

    ``counters`` are zeros: one for tickets, and two for each strip of each pair. A program takes
    its strip by ticket, so that those which it waits for have started, in any order of launch.
    """
    ticket, n_strips = tl.atomic_add(counters, 1, sem="relaxed"), tl.cdiv(N, ROWS)
    pair, stage = (ticket % n_pairs).to(tl.int64), ticket // n_pairs
    strip = tl.minimum(stage, 2 * n_strips - 1 - stage)
    n, m = _lengths(lengths, pair, N, M)
    top, last = strip * ROWS, (n - 1) // ROWS
    cells += pair * N * M
    states += pair * N * M
    ends += 3 * pair
    counters += 1 + 2 * n_strips * pair
    if strip <= last:
        if stage < n_strips:
            _forward(
                cells, states, counters + strip, top, n, m, N, M, band, rate,
                MOVES, OPEN_START, ROWS,
            )  # fmt: skip
            if strip == last:
                _finish(
                    states, costs + pair, ends, n, m, N, M, rate,
                    MOVES, OPEN_START, OPEN_END, DIVISOR, ROWS,
                )  # fmt: skip
                tl.debug_barrier()
                tl.atomic_xchg(counters + strip, _FINISHED, sem="release")
        else:
            _wait(counters + last, _FINISHED)
            _backward(
                cells, states, counters + n_strips + strip, ends, corridor + 2 * N * pair,
                top, n, N, M, NEGLIGIBLE, ROOT, MOVES, OPEN_START, ROWS,
            )  # fmt: skip


@triton.jit
def _pull_side(
    x: Value,
    y: Value,
    lengths: Value,
    cells: Value,
    ends: Value,
    corridor: Value,
    out: Value,
    N: Value,
    M: Value,
    n_features: Value,
    BY_QUERY: tl.constexpr,
    FRAMES: tl.constexpr,
    FEATURES: tl.constexpr,
) -> None:
    """Set a tile of one side's gradient: weighted differences from the other side's frames."""
    n_own, n_other = (N, M) if BY_QUERY else (M, N)
    n_tiles = tl.cdiv(tl.maximum(N, M), FRAMES)
    pair, first = (tl.program_id(0) // n_tiles).to(tl.int64), tl.program_id(0) % n_tiles * FRAMES
    n, m = _lengths(lengths, pair, N, M)
    end = tl.load(ends + 3 * pair).to(tl.int32)
    own, k = first + tl.arange(0, FRAMES), tl.program_id(1) * FEATURES + tl.arange(0, FEATURES)
    lows, highs = corridor + 2 * pair * N, corridor + (2 * pair + 1) * N
    if BY_QUERY:
        real, matched = own < n, own < n
        start, stop = tl.min(tl.load(lows + own, real, M)), tl.max(tl.load(highs + own, real, 0))
    else:
        real, matched = own < m, own <= end
        start, stop = n, 0
        for top in range(0, n, 512):
            i = top + tl.arange(0, 512)
            meets = tl.load(lows + i, i < n, M) < first + FRAMES
            meets &= tl.load(highs + i, i < n, 0) > first
            start = tl.minimum(start, tl.min(tl.where(meets, i, n)))
            stop = tl.maximum(stop, tl.max(tl.where(meets, i + 1, 0)))
    places = (pair * n_own + own)[:, None] * n_features + k[None, :]
    frames = tl.load(
        (x if BY_QUERY else y) + places, real[:, None] & (k < n_features)[None, :], 0.0
    )
    others = (y if BY_QUERY else x) + pair * n_other * n_features + k
    total = tl.zeros((FRAMES, FEATURES), x.dtype.element_ty)
    for four in range(start, stop, 4):
        for each in tl.static_range(4):
            other = four + each
            cell = cells + pair * N * M + _at(own if BY_QUERY else other, own + other, N, M)
            weight = tl.load(cell, matched & (other < stop), 0.0)
            frame = tl.load(others + other * n_features, (k < n_features) & (other < stop), 0.0)
            total += weight[:, None] * (frames - frame[None, :])
    total = tl.where(real[:, None], total * tl.load(ends + 3 * pair + 2).to(total.dtype), 0.0)
    tl.store(out + places, total, (own < n_own)[:, None] & (k < n_features)[None, :])


@triton.jit(do_not_specialize=["N", "M"])
def pull(
    x: Value,
    y: Value,
    lengths: Value,
    cells: Value,
    ends: Value,
    corridor: Value,
    dx: Value,
    dy: Value,
    N: Value,
    M: Value,
    n_features: Value,
    FRAMES: tl.constexpr,
    FEATURES: tl.constexpr,
) -> None:
    """Set a tile of each gradient that is not ``None``."""
    if dx is not None:
        _pull_side(
            x, y, lengths, cells, ends, corridor, dx, N, M, n_features, True, FRAMES, FEATURES
        )
    if dy is not None:
        _pull_side(
            x, y, lengths, cells, ends, corridor, dy, N, M, n_features, False, FRAMES, FEATURES
        )
