"""False discovery rates."""

import numpy as np
from numpy.typing import ArrayLike

from nlc.arrays import Array
from nlc.messages import require_choice

_THREE_DEGREES = 0.01572004  # The penalty that leaves Storey's spline three degrees of freedom.


def qvalues(p: ArrayLike, method: str = "bh") -> Array:
    """For each test, the lowest false discovery rate at which it would be called.

    Parameters
    ----------
    p : array_like
        The p-values of one family. NaN stays NaN and is not counted.
    method : {"bh", "storey"}
        Benjamini and Hochberg's, or Storey's, which multiplies it by the estimated share of
        true nulls.

    Examples
    --------
    >>> qvalues([0.01, 0.04, np.nan])
    array([0.02, 0.04,  nan])
    """
    require_choice("method", method, "bh", "storey")
    p = np.asarray(p, dtype=float)
    if len(bad := np.flatnonzero((p < 0) | (p > 1))):
        raise ValueError(f"p must be from 0 to 1, but position {bad[0]} is {p.flat[bad[0]]}")
    return qvalues_among(p, *np.unique(p[~np.isnan(p)], return_counts=True), method)


def qvalues_among(p: Array, distinct: Array, counts: Array, method: str) -> Array:
    """The q-values of some of a family, given all its sorted p-values and their counts."""
    q = np.minimum.accumulate((distinct * counts.sum() / np.cumsum(counts))[::-1])[::-1]
    share = _null_share(distinct, counts) if method == "storey" else 1
    return share * np.append(q, np.nan)[np.searchsorted(distinct, p)]


def _null_share(distinct: Array, counts: Array) -> float:
    """Storey's estimate of the share of true nulls; 1 if there are too few tests to tell."""
    from scipy.interpolate import make_smoothing_spline

    cuts = np.arange(1, 20) / 20
    if counts.sum() < 100 or distinct[-1] < cuts[-1]:
        return 1.0
    shares = np.array([np.average(distinct >= cut, weights=counts) for cut in cuts]) / (1 - cuts)
    estimate = make_smoothing_spline(cuts, shares, lam=_THREE_DEGREES)(cuts[-1])
    return float(min(estimate, 1)) if estimate > 0 else 1.0
