"""Bringing recordings to one frame rate."""

import statistics

import numpy as np

from skaction._core import check_number
from skaction.io._clock import LONG_STEP, SAME_RATE
from skaction.io._faults import naming
from skaction.io._recording import Recording
from skaction.preprocessing import resample

#: Across a gap of more seconds than these, frames are lost and not interpolated.
_LONGEST_GAP = 1.0


def check_rates(fps: float | None, from_fps: float | None) -> None:
    """Refuse a rate that is given, but is no positive number."""
    for name, rate in {"fps": fps, "from_fps": from_fps}.items():
        if rate is not None:
            check_number(rate, name, low=0, above=True)


def at_rate(recording: Recording, filename: str, fps: float) -> Recording:
    """Return one recording, whose own rate is known, with even steps at ``fps``."""
    (even,), _ = at_one_rate([recording], [filename], fps, None)
    return even._replace(times=None, fps=float(fps))


def at_one_rate(
    recordings: list[Recording], filenames: list[str], fps: float | None, from_fps: float | None
) -> tuple[list[Recording], float | None]:
    """Return the recordings with even steps at ``fps`` or at the rate that they share, and it."""
    # A single frame has any rate.
    rates = {n: r.fps or from_fps for n, r in zip(filenames, recordings) if len(r.data) > 1}
    known = {name: rate for name, rate in rates.items() if rate is not None}
    if not known:
        return recordings, fps and float(fps)
    if unknown := [name for name in rates if name not in known]:
        raise ValueError(
            f"{unknown[0]} states no frame rate, but {min(known)} does. Pass from_fps=."
        )
    shared = float(fps or _shared_rate(known))
    even = []
    for recording, filename in zip(recordings, filenames):
        times, rate = recording.times, known.get(filename, shared)
        uneven = times is not None and abs((times[1:] - times[:-1]) * rate - 1).max(initial=0) > 0.5
        if uneven or (fps is not None and rate != fps):
            with naming(filename, f"{shared:g} frames a second"):
                recording = _resample(recording, rate, shared)
        even.append(recording)
    return even, shared


def _shared_rate(rates: dict[str, float]) -> float:
    slow, fast = min(rates, key=rates.__getitem__), max(rates, key=rates.__getitem__)
    if rates[fast] > rates[slow] * (1 + SAME_RATE):
        raise ValueError(
            f"The frame rates are mixed: {slow} has {rates[slow]:.4g} fps, and {fast} has "
            f"{rates[fast]:.4g}. Pass fps= to bring all files to one rate."
        )
    return statistics.median_low(rates.values())


def _resample(recording: Recording, rate: float, fps: float) -> Recording:
    """Interpolate the frames, except across long gaps. A label is that of the nearest frame."""
    times, labels = recording.times, recording.labels
    times = np.arange(len(recording.data)) / rate if times is None else times - times[0]
    data = resample(recording.data, times=times, fps=fps)
    gaps = np.flatnonzero(np.diff(times) > max(_LONGEST_GAP, LONG_STEP / rate))
    if labels is not None or len(gaps):
        ticks = np.arange(len(data)) / fps
        nearest = np.searchsorted((times[1:] + times[:-1]) / 2, ticks)
        labels = None if labels is None else labels[nearest]
        inside = np.isin(np.searchsorted(times, ticks, "right") - 1, gaps)
        # The ticks at a gap's ends keep the frames there.
        data[inside] = recording.data[nearest[inside]]
        lost = inside & (np.abs(ticks - times[nearest]) > 0.5 / fps)
        data[lost] = np.nan
        if labels is not None:
            labels[lost] = ""
    return recording._replace(data=data, labels=labels, times=None, fps=fps)
