"""Platt scaling: from the network's probability of its choice to the chance that the choice is right."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

LIMIT = 1e-6


class Calibration(NamedTuple):
    slope: float = 1.0
    intercept: float = 0.0

    def apply(self, probability: float) -> float:
        return (1 + math.tanh((self.slope * _logit(probability) + self.intercept) / 2)) / 2

    @classmethod
    def fit(cls, probabilities: Sequence[float], right: Sequence[bool]) -> "Calibration":
        """Logistic regression. A weak pull towards no change keeps it finite on small or perfect data."""
        inputs = np.array([(_logit(probability), 1.0) for probability in probabilities])
        unchanged, weights = np.array(cls()), np.zeros(2)
        for _ in range(25):  # Newton's method.
            fitted = (1 + np.tanh(inputs @ weights / 2)) / 2
            gradient = inputs.T @ (fitted - np.array(right)) + weights - unchanged
            weights -= np.linalg.solve((inputs.T * (fitted * (1 - fitted))) @ inputs + np.eye(2), gradient)
        return cls(*weights.tolist())


def _logit(probability: float) -> float:
    probability = min(max(probability, LIMIT), 1 - LIMIT)
    return math.log(probability / (1 - probability))
