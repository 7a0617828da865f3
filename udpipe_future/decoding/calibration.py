"""Calibrates the network's confidence by Platt scaling.

The probability that a network gives to its own choice is often not the chance that the choice is right. Training fits
a correction on the development data, and prediction applies that correction to the confidences that it reports.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LIMIT = 1e-6  # Probabilities are kept at least this far from 0 and 1, where the logit is infinite.
_NEWTON_STEPS = 25  # Newton's method converges quickly, so this many steps are ample for two parameters.


class Calibration(NamedTuple):
    """The correction `sigmoid(slope × logit(probability) + intercept)`. The default changes nothing."""

    slope: float = 1.0
    intercept: float = 0.0

    def apply(self, probability: float) -> float:
        """Return the calibrated probability. The sigmoid is written with tanh, which cannot overflow."""
        return (1 + math.tanh((self.slope * _logit(probability) + self.intercept) / 2)) / 2

    @classmethod
    def fit(cls, probabilities: Sequence[float], right: Sequence[bool]) -> "Calibration":
        """Fit a logistic regression from the probabilities of some decisions to whether they were right.

        An L2 penalty on the distance from the default keeps the result finite on small or perfect data.
        """
        inputs = np.array([(_logit(probability), 1.0) for probability in probabilities])
        unchanged = np.array(cls())
        weights = np.zeros(2)  # The slope and the intercept.
        for _ in range(_NEWTON_STEPS):
            fitted = (1 + np.tanh(inputs @ weights / 2)) / 2  # This is the sigmoid.
            gradient = inputs.T @ (fitted - np.array(right)) + weights - unchanged
            hessian = (inputs.T * (fitted * (1 - fitted))) @ inputs + np.eye(2)
            weights -= np.linalg.solve(hessian, gradient)
        return cls(*weights.tolist())


def _logit(probability: float) -> float:
    probability = min(max(probability, LIMIT), 1 - LIMIT)
    return math.log(probability / (1 - probability))
