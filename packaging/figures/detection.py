"""Remakes the figure of docs/methods/detection.md: `python packaging/figures/detection.py`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from foveate.markers.centring import attenuation_levels
from foveate.markers.detection.refine import Fitter
from foveate.markers.detection.training import train_detector
from foveate.simulate.heart import Heart

BLUE, ORANGE = "#0072b2", "#e69f00"

video = Heart(seed=1, frames=12, markers=14).videos[0]
detector, frame = train_detector([video]), video.frame(0)
candidates = detector.detect(frame, 0)
found = detector.centres(frame, detector.detect(frame))
fit = Fitter(detector.appearance, detector.appearance.looks).centre_all(frame, found[:, :2])

figure = Figure(figsize=(9, 2.7), dpi=100, layout="constrained")
proposed, accepted, profile = figure.subplots(1, 3)
for axes, points, title in (proposed, candidates, "Candidates"), (accepted, found, "Accepted by the network"):
    axes.imshow(frame, cmap="gray")
    axes.plot(*points[:, :2].T, "o", color=ORANGE, fillstyle="none", markersize=7, markeredgewidth=0.8)
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()

depth, a, b, c, flatness = fit.looks[0]
offsets = np.stack(np.indices(frame.shape)[::-1], axis=-1) - fit.points[0]
near = np.linalg.norm(offsets, axis=-1) < 0.85 * fit.diameter[0]
x, y = offsets[near].T
radii, values = np.hypot(a * x + b * y, b * x + c * y), attenuation_levels(frame, False)[frame[near]]


def blob(radius):
    q = radius**2 / 2
    return depth * np.exp(-(1 - flatness) * q - flatness * q * q)


terms = np.c_[x**0, x, y, x * x, x * y, y * y]
background = terms @ np.linalg.lstsq(terms, values - blob(radii))[0]
pixels = fit.diameter[0] / 4
profile.plot(radii * pixels, values - background, ".", color=BLUE, markersize=4, label="pixels")
profile.plot(np.sort(radii) * pixels, blob(np.sort(radii)), color=ORANGE, label="fitted blob")
profile.set(xlabel="Distance from the centre, px", ylabel="Attenuation")
profile.set_title("One marker, less its background", fontsize=10)
profile.legend(fontsize=8)
figure.savefig(Path(__file__).parents[2] / "docs/images/detection_method.png")
