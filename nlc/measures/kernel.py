"""Kernelized correlation Kc (Tripathi et al. 2022)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from nlc.arrays import CACHED, Array, slices
from nlc.measures.base import Measure
from nlc.measures.fast.kernel import kernelize, rbf_block
from nlc.measures.fast.ranks import midranks
from nlc.measures.fast.sums import zscores
from nlc.measures.kendall import Kendall
from nlc.measures.pearson import Pearson, Spearman, pearson
from nlc.messages import require_choice, require_integer


def kernelized_correlation(x: Array, y: Array, gamma: float = 0.5, degree: int = 0) -> float:
    """Pearson's r of HKHx and HKHy. K is the RBF kernel or, given a degree, the polynomial."""
    x, y = ((v - v.mean()) / v.std(ddof=1) for v in (x, y))
    if degree:
        k = (1 + np.outer(x, x) + np.outer(y, y)) ** degree
    else:
        k = np.exp(-gamma * ((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2))
    h = np.eye(len(x)) - 1 / len(x)
    return pearson(h @ k @ h @ x, h @ k @ h @ y)


GAMMAS = tuple(k / 2 for k in range(1, 21))
_INNER = {"pearson": Pearson(), "spearman": Spearman(), "kendall": Kendall()}
_FLAT = 1e-24  # A kernelized gene with less variance than this, relatively, is rounding error.


@dataclass(frozen=True, kw_only=True)
class Kernel(Measure):
    """The correlation of HKHx with HKHy, where K is a kernel on the points (x, y)."""

    kernel: str = "rbf"
    gamma: float | str = 0.5
    gammas: tuple[float, ...] = GAMMAS
    degree: int = 2
    standardize: bool = True
    inner: str = "pearson"

    def __post_init__(self) -> None:
        require_choice("kernel", self.kernel, "rbf", "polynomial")
        require_choice("standardize", self.standardize, True, False)
        require_choice("inner", self.inner, *_INNER)
        require_integer("degree", self.degree, 1, 20)
        object.__setattr__(self, "gammas", tuple(np.ravel(self.gammas).tolist()))
        for value in self.gammas if self.gamma == "train" else [self.gamma]:
            if not isinstance(value, Real) or not 0 < float(value) < np.inf:
                raise ValueError(f"gamma must be a positive number or 'train', not {value!r}")
        if self.gamma == "train" and (self.kernel != "rbf" or not self.gammas):
            raise ValueError("training gamma needs kernel='rbf' and at least one value in gammas")

    def costs(self, n: int) -> tuple[float, float]:
        gammas = self.gammas if isinstance(self.gamma, str) else (self.gamma,)
        usual = self.kernel == "rbf" and self.inner == "pearson" and self.standardize
        # With a tiny gamma the kernelized genes are nearly flat, and need centring first.
        by_block = n**2 / 5 if usual and n <= 200 and min(gammas) >= 1e-3 else math.inf
        return len(gammas) * n * (n + 20), len(gammas) * by_block

    def _prepare(self, x: Array) -> tuple[Array, Array]:
        """The coordinates that enter the kernel, and the centred values that it weights."""
        if self.standardize:
            return (z := zscores(x)), z
        centred = x - x[:, :1]
        centred -= centred.mean(axis=1, keepdims=True)
        return centred if self.kernel == "rbf" else x, centred

    def score(self, x: Array, y: Array, i: Array, j: Array) -> Array:
        (x, hx), (y, hy), out = self._prepare(x), self._prepare(y), np.full(len(i), np.nan)
        inner, degree = _INNER[self.inner], 0 if self.kernel == "rbf" else self.degree
        for part in slices(len(i), CACHED // 8 // x.shape[1]):
            given = np.array([x[i[part]].T, y[j[part]].T, hx[i[part]].T, hy[j[part]].T])
            found = kernelize(*given, float(self.gamma), degree)
            # Each point's own term sets the size of rounding error.
            sizes = np.mean((given[2:] * found[2]) ** 2, axis=1)
            (varies,) = np.nonzero((found[:2].var(axis=1) > _FLAT * sizes).all(axis=0))
            u, v = (_ranks(w.T) if inner.uses_ranks else w.T.copy() for w in found[:2])
            out[part][varies] = inner.score(u, v, varies, varies)
        return out

    def block(self, x: Array, y: Array) -> Array:
        return rbf_block(zscores(x), zscores(y), float(self.gamma))

    def training_curve(self, scores: Callable[[Measure], list[Array]]) -> tuple[Array, Array]:
        """At each of ``gammas``: the replicates' mean Kc, and their mean squared difference."""
        each = np.array([scores(replace(self, gamma=gamma)) for gamma in self.gammas])
        if each.shape[1] < 2:
            raise ValueError("training gamma needs at least two replicates")
        return each.mean(axis=1), 2 * each.var(axis=1, ddof=1)

    def over_replicates(self, scores: Callable[[Measure], list[Array]]) -> Array:
        if self.gamma != "train":
            return super().over_replicates(scores)
        means, disagreements = self.training_curve(scores)
        return np.take_along_axis(means, best_gamma(disagreements)[None], axis=0)[0]


def best_gamma(disagreements: Array) -> Array:
    """The first grid position at which the replicates agree best, rounding error aside."""
    return np.argmin(np.maximum(disagreements, 1e-24), axis=0)


def _ranks(x: Array) -> Array:
    """Rank each row. Values that only rounding parts stay tied."""
    order, levels = np.argsort(x), np.empty(x.shape)
    ordered = np.take_along_axis(x, order, axis=1)
    rises = np.diff(ordered, prepend=ordered[:, :1]) > 1e-12 * np.ptp(x, axis=1, keepdims=True)
    np.put_along_axis(levels, order, rises.cumsum(axis=1), axis=1)
    return midranks(levels)
