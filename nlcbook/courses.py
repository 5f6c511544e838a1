"""Simulated time courses of unrelated genes, and how often the library calls them related."""

from typing import Any

import numpy as np

from nlc.arrays import Array, Seed
from nlcbook.power import pvalues

KINDS = "white noise", "AR(1)", "random walk", "smooth"


def unrelated(kind: str, times: Array, *shape: int, rng: Seed = 0) -> Array:
    """Independent simulated courses of one of ``KINDS``, with a mean variance of 1.

    AR(1) has a correlation of 0.8 over the mean step. The smooth curves are not among the
    library's candidates: their kernel is Gaussian, a quarter of the span wide, with 1% noise.
    """
    t = (np.asarray(times, float) - times[0]) / np.ptp(times)
    apart, noise = abs(t[:, None] - t), np.eye(len(t))
    covariance = {
        "white noise": noise,
        "AR(1)": 0.8 ** (apart * (len(t) - 1)),
        "random walk": np.minimum(t[:, None], t) + 1e-9 * noise,
        "smooth": np.exp(-8 * apart**2) + 0.01 * noise,
    }[kind]
    root = np.linalg.cholesky(covariance / covariance.diagonal().mean())
    return np.random.default_rng(rng).normal(size=(*shape, len(t))) @ root.T


def false_positives(
    method: str,
    kind: str,
    points: int,
    uneven: bool,
    replicates: int,
    skewed: bool,
    lags: bool,
    pairs: int,
    rng: Any = 0,
) -> tuple[float, float]:
    """The shares of unrelated pairs with p at most 0.05 and 0.005, over 48 hours.

    Uneven times are 0 and then log-spaced from 0.25. Replicates share 64% of their variance.
    Skewed values are exponentials, and lags go up to three steps or 12 hours, whichever is less.
    """
    times = np.r_[0, np.geomspace(0.25, 48, points - 1)] if uneven else np.linspace(0, 48, points)
    z = unrelated(kind, times, 2, pairs, 1 + replicates, rng=rng)
    z = z[:, :, :1] if replicates == 1 else 0.8 * z[:, :, :1] + 0.6 * z[:, :, 1:]
    x, y = np.exp(z) if skewed else z
    max_lag = min(12, 3 * np.median(np.diff(times))) if lags else None
    p = pvalues(x, y, method, times=times, max_lag=max_lag)
    return float(np.mean(p <= 0.05)), float(np.mean(p <= 0.005))
