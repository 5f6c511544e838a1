"""The Whittaker smoother (Eilers 2003), tuned for each curve by cross-validation."""

import numpy as np

from nlc.arrays import Array

ORDERS = range(1, 6)
PENALTIES = 10 ** np.linspace(0, 6, 31)
TIE = 1 + 1e-9  # Errors this close are equal, and the earlier candidate wins.


def smooth(curve: Array) -> Array:
    """Of all orders and penalties, the fit that best predicts each point from the others."""
    m, fits, errors = len(curve), [], []
    for order in ORDERS[: m - 1]:
        differences = np.diff(np.eye(m), order, axis=0)
        for penalty in PENALTIES:
            hat = np.linalg.inv(np.eye(m) + penalty * differences.T @ differences)
            fits.append(hat @ curve)
            errors.append(np.sum(((curve - fits[-1]) / (1 - np.diag(hat))) ** 2))
    return fits[np.argmax(errors <= min(errors) * TIE + 1e-12)]
