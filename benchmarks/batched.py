"""The best batched NumPy that we could write for each compiled routine, with the same arguments."""

from functools import cache

import numpy as np
from scipy import special, stats

from nlc.arrays import Array, slices
from nlc.measures.smoother import ORDERS, PENALTIES, TIE


def zscores(x: Array) -> Array:
    z = x - x.mean(axis=1, keepdims=True)
    z *= np.sqrt((x.shape[1] - 1) / np.vecdot(z, z))[:, None]
    return z


def midranks(x: Array) -> Array:
    return stats.rankdata(x, axis=1)


def row_products(x: Array, y: Array, i: Array, j: Array) -> Array:
    return np.concatenate([np.vecdot(x[i[s]], y[j[s]]) for s in slices(len(i), 512)])


def pearson_with_gaps(x: Array, y: Array, i: Array, j: Array, least: int) -> Array:
    u, v, a, b = np.nan_to_num(x), np.nan_to_num(y), 1.0 - np.isnan(x), 1.0 - np.isnan(y)
    sums = (a, b), (u, b), (a, v), (u * u, b), (a, v * v), (u, v)
    n, su, sv, uu, vv, uv = (row_products(p, q, i, j) for p, q in sums)
    r = (n * uv - su * sv) / np.sqrt((n * uu - su**2) * (n * vv - sv**2))
    return np.where(n >= least, r, np.nan)


def distance_sums(z: Array, orders: Array) -> Array:
    ordered, out, n = np.take_along_axis(z, orders, 1), np.empty(z.shape), z.shape[1]
    np.put_along_axis(out, orders, (2 * np.arange(n) + 2 - n) * ordered - 2 * ordered.cumsum(1), 1)
    return out


def _over_couples(x: Array, y: Array, i: Array, j: Array, f: np.ufunc) -> Array:
    a, b = x[i].T.copy(), y[j].T.copy()
    return np.sum([f((a[k:] - a[:-k]) * (b[k:] - b[:-k])).sum(0) for k in range(1, len(a))], axis=0)


def distance_products(x: Array, y: Array, i: Array, j: Array) -> Array:
    parts = slices(len(i), 2**15 / x.shape[1])
    return np.concatenate([_over_couples(x, y, i[s], j[s], np.abs) for s in parts])


def concordance(x: Array, y: Array, i: Array, j: Array) -> Array:
    """For untied ranks only."""
    b = np.take_along_axis(y[j].astype(np.int16), x.argsort()[i], 1).T.copy()
    rising = np.sum([(b[k:] > b[:-k]).sum(0, np.int16) for k in range(1, len(b))], axis=0)
    return 2 * rising - len(b) * (len(b) - 1) // 2


def xis(x: Array, y: Array, i: Array, j: Array) -> Array:
    """With ties, as counts have: the mean jump within and between the groups tied in x."""
    (a, b), n = (stats.rankdata(v, "dense", axis=1) - 1 for v in (x, y)), x.shape[1]
    k, out = max(a.max(), b.max()) + 1, []
    for s in slices(len(i), 512):
        cells = a[i[s]] * k + b[j[s]] + k * k * np.arange(s.stop - s.start)[:, None]
        joint = np.bincount(cells.ravel(), minlength=len(cells) * k * k).reshape(-1, k, k)
        sizes, margin = joint.sum(2), joint.sum(1)
        shares, ranks = joint / np.maximum(sizes, 1)[..., None], margin.cumsum(1)
        gaps = 1.0 * abs(ranks[:, None] - ranks[..., None])
        mean = shares @ gaps
        within = np.vecdot(np.vecdot(mean, shares), sizes)
        between = np.vecdot(mean[:, 1:], shares[:, :-1]).sum(1)
        out.append(1 - (within + between) * n / np.vecdot(np.matvec(gaps, margin), margin))
    return np.concatenate(out)


def copula_counts(x: Array, y: Array, i: Array, j: Array) -> Array:
    """Only the first step of the copula statistic, and for untied ranks only."""
    b = np.take_along_axis(y[j].astype(np.int16), x.argsort()[i], 1).T.copy()
    below = np.ones(b.shape, np.int16)
    for k in range(1, len(b)):
        below[k:] += b[:-k] < b[k:]
    return below


def joint_entropies(
    x: Array, x_shares: Array, y: Array, y_shares: Array, i: Array, j: Array, bins: int
) -> Array:
    n, out = x.shape[1], []
    terms = special.entr(np.arange(n + 1) / n) / np.log(2)
    for s in slices(len(i), 512):
        cells = x[i[s]] * bins + y[j[s]] + bins**2 * np.arange(s.stop - s.start)[:, None]
        counts = np.bincount(cells.ravel(), minlength=len(cells) * bins**2)
        out.append(terms[counts].reshape(len(cells), -1).sum(axis=1))
    return np.concatenate(out)


def distance_counts(x: Array, y: Array, i: Array, j: Array, bins: int) -> Array:
    s, t = np.triu_indices(x.shape[1], 1)
    a, b, out = np.square(x[:, s] - x[:, t], order="C"), np.square(y[:, s] - y[:, t], order="C"), []
    for some in slices(len(i), 2**15 / len(s)):
        d = np.sqrt(a[i[some]] + b[j[some]])
        d *= bins * (1 - 1e-13) / d.max(axis=1, keepdims=True)
        cells = np.ceil(d, out=d).astype(int) + (bins + 1) * np.arange(len(d))[:, None]
        out.append(np.bincount(cells.ravel(), minlength=len(d) * (bins + 1)))
    return np.concatenate(out).reshape(len(i), -1)


def spread_counts(x: Array, y: Array, i: Array, j: Array, bins: int) -> Array:
    out = np.zeros((len(i), bins + 1))
    for p, (a, b) in enumerate(zip(x[i], y[j], strict=True)):
        cells, sizes = np.unique(a + 1j * b, return_counts=True)
        s, t = np.triu_indices(len(cells))
        couples = sizes[s] * np.where(s == t, (sizes[s] - 1) / 2, sizes[t])
        s, t, couples = s[couples > 0], t[couples > 0], couples[couples > 0]
        across, up = np.bincount(a.astype(int)), np.bincount(b.astype(int))
        own = (across[cells.real.astype(int)] ** 2 - 1, up[cells.imag.astype(int)] ** 2 - 1)
        (vx, vy), gap = ((v[s] + v[t]) / 12 for v in own), cells[s] - cells[t]
        square = gap.real**2 + gap.imag**2 + vx + vy
        variance = (gap.real**2 * vx + gap.imag**2 * vy + (vx**2 + vy**2) / 2) / square
        middle, reach = np.sqrt(square - variance), np.sqrt(3 * variance) + 1e-3
        ends = np.array([np.maximum(0, middle - reach), middle + reach])
        ends *= bins / ends.max()
        rises = (couples / (ends[1] - ends[0]) * [[1], [-1]]).ravel()
        k, late = ends.astype(int).ravel(), rises * (ends.ravel() % 1)
        steps = np.bincount(k + 1, rises - late, bins + 3) + np.bincount(k + 2, late, bins + 3)
        out[p] = steps[: bins + 1].cumsum()
    return out


def left_out_variances(x: Array, i: Array, j: Array) -> Array:
    n, out = x.shape[1], []
    z = zscores(x) / np.sqrt(n - 1)
    stretch = (1 - n / (n - 1) * z * z) ** -0.5
    for s in slices(len(i), 2**15 / n):
        products = z[i[s]] * z[j[s]]
        r = products.sum(axis=1, keepdims=True)
        each = (r - n / (n - 1) * products) * stretch[i[s]] * stretch[j[s]]
        out.append((n - 1) * each.var(axis=1) / (1 - r[:, 0] ** 2) ** 2)
    return np.concatenate(out)


@cache
def _smoothers(m: int) -> tuple[Array, Array]:
    grams = [(d := np.diff(np.eye(m), order, axis=0)).T @ d for order in ORDERS]
    hats = np.linalg.inv([np.eye(m) + penalty * gram for gram in grams for penalty in PENALTIES])
    left_out = (np.eye(m) - hats) / (1 - np.diagonal(hats, 0, 1, 2))[..., None]
    return hats, left_out.reshape(-1, m).T.copy()


def smooth_rows(curves: Array) -> Array:
    (hats, left_out), out = _smoothers(curves.shape[1]), []
    for s in slices(len(curves), 128):
        errors = np.vecdot(*[(curves[s] @ left_out).reshape(-1, *hats.shape[:2])] * 2)
        best = np.argmax(errors <= errors.min(axis=1, keepdims=True) * TIE, axis=1)
        out.append(np.matvec(hats[best], curves[s]))
    return np.concatenate(out)


def kernelize(x: Array, y: Array, hx: Array, hy: Array, gamma: float, degree: int) -> Array:
    out = np.array([hx, hy, np.ones(x.shape)])
    for k in range(1, len(x)):
        kernel = np.exp(-gamma * ((x[k:] - x[:-k]) ** 2 + (y[k:] - y[:-k]) ** 2))
        for total, weights in zip(out, (hx, hy), strict=False):
            total[k:] += kernel * weights[:-k]
            total[:-k] += kernel * weights[k:]
    return out


def rbf_block(x: Array, y: Array, gamma: float) -> Array:
    a, b = (np.exp(-gamma * (z.T[:, None] - z.T) ** 2) for z in (x, y))
    ax, by, out = a * x.T, b * y.T, np.empty((len(x), len(y)))
    for rows in slices(len(x), 64):
        for columns in slices(len(y), 64):
            u, v = ax[..., rows].mT @ b[..., columns], a[..., rows].mT @ by[..., columns]
            u -= u.mean(axis=0)
            v -= v.mean(axis=0)
            uv, uu, vv = (np.einsum("sab,sab->ab", *both) for both in ((u, v), (u, u), (v, v)))
            out[rows, columns] = uv / np.sqrt(uu * vv)
    return out


def picked_totals(x: Array, places: Array) -> Array:
    return x.T.copy()[places.T].sum(axis=0).T


def group_totals(x: Array, labels: Array, groups: int) -> tuple[Array, Array]:
    members, seen = np.eye(groups)[labels], x == x
    return np.where(seen, x, 0) @ members, seen @ members


def mean_squares(x: Array) -> Array:
    filled = np.where(seen := x == x, x, 0)
    return (np.vecdot(filled, filled) / seen.sum(axis=1))[:, None]


def negative_binomials(counts: Array, sizes: Array, labels: Array) -> tuple[Array, Array]:
    members, seen = np.eye(labels.max() + 1)[labels], counts == counts
    filled = np.where(seen, counts, 0)
    means = filled @ members / (seen @ (members * sizes[:, None])) @ (members.T * sizes)
    filled -= (known := means * seen)
    excess = (np.vecdot(filled, filled) - known.sum(axis=1)) / np.vecdot(known, known)
    return means, np.maximum(excess, 1e-6)[:, None]


def cell_counts(x: Array, y: Array, i: Array, j: Array, cells: int) -> Array:
    places = (np.arange(len(i))[:, None] * cells + x[i]) * cells + y[j]
    return np.bincount(places.ravel(), None, len(i) * cells**2).reshape(-1, cells, cells) * 1.0
