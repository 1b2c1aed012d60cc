"""The Dice to expect of an outline, from signs that need no truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foveate.arrays import Array
from foveate.nets.layers import sigmoid

# What each sign of an error means, and its weight before a region has learnt its own.
SIGNS = {
    "its boundary is unclear": 0.9,
    "its coarse and its fine outline disagree": 2.0,
    "it is larger than any that the model has seen": 3.0,
    "it is smaller than any that the model has seen": 2.0,
    "its grey values are unusual for this organ": 0.7,
    "the anatomy round it is unusual": 3.5,
    "the scan is unusual for this body region": 0.5,
    "the left and the right one are unlike in density": 2.0,
}
FIRST_WEIGHTS, FIRST_BIAS = np.array(list(SIGNS.values())), 0.2
# How many outlines' worth of evidence moves a weight, all organs' bias, and one organ's bias.
FIRM_WEIGHTS, FIRM_SHARED_BIAS, FIRM_OWN_BIAS = 1.0, 0.05, 0.2
MOST_COUNTED = 4  # times that an intact scan counts


class Trial(NamedTuple):
    organ: int
    signs: Array
    dice: float
    is_intact: bool


@dataclass(frozen=True, eq=False)
class Estimator:
    """1 − Dice is the sigmoid of an organ's bias plus its weighted signs."""

    weights: Array
    biases: Array  # for each organ
    usual: Array  # (organs, signs): on intact held-out scans

    @classmethod
    def untrained(cls, organs: int) -> "Estimator":
        usual = np.zeros((organs, len(SIGNS)))
        usual[:, 0] = -2
        return cls(FIRST_WEIGHTS, np.full(organs, FIRST_BIAS), usual)

    def expected(self, organ: int, signs: Array) -> float:
        return float(1 - sigmoid(self.biases[organ] + self.weights @ signs))

    def reason(self, organ: int, signs: Array) -> str:
        """The signs that lower the estimate most."""
        shares = self.weights * (signs - self.usual[organ])
        order = np.argsort(-shares)[:2]
        return " and ".join(
            list(SIGNS)[k] for k in order if k == order[0] or shares[k] > shares.max() / 2 > 0
        )

    def fitted(self, trials: Sequence[Trial]) -> "Estimator":
        """Logistic regression, held to the present weights as far as the trials are few."""
        from scipy.optimize import minimize

        if not trials:
            return self
        organs, signs, dice, is_intact = map(np.array, zip(*trials, strict=True))
        count = len(self.biases)
        design = np.c_[signs, np.ones(len(signs)), np.eye(count)[organs]]
        # Most scans are intact, however many damaged ones were tried.
        counts = np.where(
            is_intact, np.clip((~is_intact).sum() / max(1, is_intact.sum()), 1, MOST_COUNTED), 1
        )
        start = np.r_[self.weights, 0, self.biases]
        firm = np.r_[FIRM_WEIGHTS / FIRST_WEIGHTS**2, FIRM_SHARED_BIAS, [FIRM_OWN_BIAS] * count]

        def cost(values: Array) -> tuple[float, Array]:
            logits, moved = design @ values, values - start
            entropy = counts @ (np.logaddexp(0, logits) - (1 - dice) * logits)
            return entropy + firm @ moved**2 / 2, counts * (
                sigmoid(logits) - 1 + dice
            ) @ design + firm * moved

        # No sign of an error may ever raise the estimate, and few trials must not silence one.
        bounds = [(weight / 4, None) for weight in FIRST_WEIGHTS] + [(None, None)] * (count + 1)
        best = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds).x
        usual = self.usual.copy()
        for organ in np.unique(organs[is_intact]):
            usual[organ] = np.median(signs[is_intact & (organs == organ)], axis=0)
        return Estimator(best[: len(SIGNS)], best[len(SIGNS)] + best[-count:], usual)
