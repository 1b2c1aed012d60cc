"""Finds the frame rate behind time stamps that are nearly as coarse as the frames.

At 500 Hz on QuickTime's clock of 600, every fifth step is two ticks. That is rounding, not a dropped frame.
"""

import numpy as np

from foveate.arrays import Array

LEAST_REPEATS = 4  # Fewer long steps than this can fall evenly by chance.
MOST_DROPPED = 0.1
NEAR_RATES = 5  # Hz
FIRST_TRIED = 300  # frames; most rates fail within them


def even_rate(ticks: Array, tick: float) -> tuple[float, Array] | None:
    """The rate and each frame's number, if one steady rate gives just these `ticks` of `tick` seconds."""
    steps = np.diff(ticks)
    if not len(steps) or steps.min() != 1 or (steps > 1).sum() < LEAST_REPEATS:
        return None
    ticks = ticks - ticks[0]
    mean_rate = 1 / (tick * np.polyfit(np.arange(len(ticks)), ticks, 1)[0])
    whole_rates = np.arange(int(0.98 * mean_rate), min((1 + MOST_DROPPED) * mean_rate, 0.999 / tick))
    fits = [
        (fit[0][-1], fit[1], float(rate), fit[0])
        for rate in [*whole_rates[whole_rates > 0], mean_rate]
        if _numbered(ticks[:FIRST_TRIED], 1 / (rate * tick)) and (fit := _numbered(ticks, 1 / (rate * tick)))
    ]
    if not fits:
        return None
    last, _, rate, numbers = min(fits, key=lambda fit: (fit[0], round(fit[1], 6)))
    return (rate, numbers) if ticks[-1] - last >= LEAST_REPEATS else None


def round_rate(ticks: Array, tick: float, numbers: Array, stated: float) -> float | None:
    """The stated rate, or else a whole one, on which frames with these `numbers` round to these `ticks`."""
    if np.diff(ticks).min() < 2:  # A clock that ticks once a frame rounds nothing.
        return None
    nearest = round(numbers[-1] / (tick * np.ptp(ticks)))
    rates = np.array([stated, *range(nearest - NEAR_RATES, nearest + NEAR_RATES + 1)])
    spreads = np.array([np.ptp(ticks - numbers / (rate * tick)) if rate > 0 else np.inf for rate in rates])
    best = 0 if spreads[0] <= 1 else spreads.argmin()
    return float(rates[best]) if spreads[best] <= 1 + 1e-6 else None


def _numbered(ticks: Array, period: float) -> tuple[Array, float] | None:
    """Each frame's number and the spread of the rounding, if all lie within one tick on this period."""
    phases = np.sort(ticks % period)
    gaps = np.diff(phases, append=phases[0] + period)
    spread = period - gaps.max()
    numbers = np.floor((ticks - phases[gaps.argmax()] - gaps.max() / 2) / period).astype(int)
    is_rounding = spread < 1 + min(0.05, (period - 1) / 2) and (np.diff(numbers) > 0).all()
    return (numbers - numbers[0], float(spread)) if is_rounding else None
