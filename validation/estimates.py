"""Means with errors that allow for correlation, and tests of their differences."""

import math
from dataclasses import dataclass

import numpy as np
from pymbar.timeseries import statistical_inefficiency
from scipy import stats

from gromacs import Array


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float = 0  # the standard error
    freedom: float = math.inf  # the degrees of freedom of that error

    def __sub__(self, other: "Estimate") -> "Estimate":
        """For independent estimates. The degrees of freedom are Welch and Satterthwaite's."""
        error = math.hypot(self.error, other.error)
        spread = self.error**4 / self.freedom + other.error**4 / other.freedom
        return Estimate(self.value - other.value, error, error**4 / spread if spread else math.inf)

    def __str__(self) -> str:
        """To the error's first digit, or to two if that is 1 or 2."""
        if math.isnan(self.value):
            return "None"
        decimals = max(0, -math.floor(math.log10(self.error / 3))) if self.error else 0
        return f"{self.value:.{decimals}f} ± {self.error:.{decimals}f}"

    def chance(self) -> float:
        """The probability of being this far from 0 by chance."""
        return float(2 * stats.t.sf(abs(self.value) / self.error, self.freedom))


def sigmas(chance: float) -> float:
    """The deviation of a normal variable, to either side, that has this probability."""
    return float(stats.norm.isf(chance / 2))


def inefficiency(series: Array) -> float:
    """How many samples count as one independent sample."""
    return float(statistical_inefficiency(series))


def mean_of_independent(samples: Array) -> Estimate:
    return Estimate(float(samples.mean()), float(stats.sem(samples)), len(samples) - 1)


def mean_of_series(*replicas: Array) -> Estimate:
    count = sum(len(series) / inefficiency(series) for series in replicas)
    samples = np.concatenate(replicas)
    return Estimate(float(samples.mean()), float(samples.std()) / math.sqrt(count), count - 1)


def block_means(series: Array, blocks: int) -> Array:
    return np.array([block.mean(axis=0) for block in np.array_split(series, blocks)])
