"""The null for time courses: random curves as smooth as the gene, at the true times.

A gene is split into three layers: its mean course, each replicate's departure from that, and the
scatter of samples that share a time. Each is replaced by a random one of the same size. The first
two are Gaussian processes plus noise. A few points cannot say how smooth they are, so each draw
picks one of many candidates, by how well it explains the gene.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from scipy import special

from nlc import limits
from nlc.arrays import Array
from nlc.inference.nulls import Shuffle
from nlc.measures.base import Measure
from nlc.measures.fast.ranks import heavily_tied, midranks
from nlc.measures.fast.sums import zscores
from nlc.measures.lagged import Clock

_LENGTHS = 8  # From one step between times to three spans.
_NOISES = np.array([1e-4, 0.001, 0.01, 0.04, 0.15, 0.5, 1])  # As shares of a layer's variance.
_BENDS = np.array([1e-6, 2, 8, 40, 300, -2 / 3, -8 / 9, -40 / 41, -300 / 301])
_TRIES = 8
_SHORT = 12  # So few times have too few likely orders for a small p-value.
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Curves(Shuffle):
    """Replace either gene, by the toss of a coin, with a random curve like it.

    The measure gets the curve itself or, where the spread of the values matters to it, the gene's
    own values laid out in the curve's order.
    """

    exchangeable, either_gene, fitted, overhead = False, True, True, 8
    clock: Clock
    measure: Measure

    @property
    def _long(self) -> bool:
        return len(self.clock.times) >= _SHORT

    @property
    def _tries(self) -> int:
        """Of so many curves, a draw takes the one whose values are spread most like the gene's."""
        if self.measure.linear:  # It minds their spread least, and choosing costs power.
            return 1 if self._long else 2
        return 1 if self.measure.uses_ranks else _TRIES

    def orderings(self, n: int) -> float:
        return np.inf

    def width(self, x: Array) -> int:
        """The coin, a pick for each of two layers, and the curves."""
        return 3 + self._tries * x.shape[1] * x.shape[2]

    def cost(self, x: Array) -> float:
        return self._tries * x.shape[1] * (20 * x.shape[2] + len(self.clock.times) ** 2 / 5)

    def resample(self, x: Array, noise: Array) -> Array:
        low, span, bend, (z, mean, spread), chances, kept = _fitted(
            self, np.asarray(x, float).tobytes(), x.shape
        )
        tries = self._draw(z, chances, noise)
        drawn = tries[:, :, 0]
        if self._tries > 1:
            ordered = zscores(np.sort(tries).reshape(-1, z.shape[2])).reshape(*tries.shape[:3], -1)
            likeness = ordered @ np.sort(z).reshape(len(z), 1, -1, 1)
            best = likeness[..., 0].round(9).argmax(axis=2)
            drawn = np.take_along_axis(tries, best[:, :, None, None, None], axis=2)[:, :, 0]
        drawn = np.expm1(mean[:, None] + spread[:, None] * drawn) / bend[:, None, None, None]
        drawn = low[:, None] + span[:, None] * drawn + 0 * x[:, None]  # Gaps stay gaps.
        own = drawn[kept]
        np.put_along_axis(own, np.argsort(own), np.sort(x[kept])[:, None], axis=-1)
        drawn[kept] = own
        return drawn

    def _keep_values(self, x: Array) -> Array:
        """Which genes get their own values back. No curve has a count's ties. Otherwise that is
        safe only for one series of well-spaced times: elsewhere, it makes the draws too rough."""
        tied = heavily_tied(midranks(x).reshape(-1, x.shape[2])).reshape(x.shape[:2])
        steps = np.diff(self.clock.times)
        safe = self._long and x.shape[1] == 1 and steps.max() <= 3 * steps.min()
        always = self.measure.uses_ranks or (safe and not self.measure.linear)
        return np.any(tied | always, axis=1)

    def _layers(self, x: Array) -> Iterator[Array]:
        """The layers of [..., replicate, sample]. The first two are by time, in units in which
        noise is equal at all times, however many samples each has."""
        means, roots = self.clock.means(x), np.sqrt(self.clock.counts)
        shared = means.mean(axis=-2, keepdims=True) if means.shape[-2] > 1 else means
        yield shared * roots
        yield (means - shared) * roots
        yield x - means[..., self.clock.places]

    @cached_property
    def _candidates(self) -> "Candidates":
        return _candidates(tuple(self.clock.times), tuple(self.clock.counts))

    def _fit(self, x: Array) -> tuple[Array, Array, list[Array]]:
        """For genes from 0 to 1: the ``b`` for which log(1 + b x) is likeliest, which undoes any
        skew; those logarithms; and for the layers that are curves, each candidate's chance."""
        (genes, replicates, n), bends = x.shape, _BENDS[:, None, None, None]
        z, mean, spread = _standard(scaled := np.log1p(bends * x))
        support = (n - 1) * (np.log(abs(bends) / (spread + _TINY**2)) - mean).sum(axis=(2, 3))
        support[0] += np.log(len(_BENDS) - 1)  # No skew is as likely as all the rest together.
        shared, own, scatter = self._layers(z)
        support -= replicates * (n - shared.shape[-1]) * np.log(_size(scatter)[..., 0, 0])
        each = [self._candidates.support(shared, 1)]
        if replicates > 1:
            each.append(self._candidates.support(own, replicates - 1))
        support += sum(special.logsumexp(layer, axis=2) for layer in each)
        best = support.round(6).argmax(axis=0), np.arange(genes)
        return _BENDS[best[0]], scaled[best], [special.softmax(layer[best], 1) for layer in each]

    def _draw(self, z: Array, chances: list[Array], noise: Array) -> Array:
        """Curves like the standardized genes, as [gene, draw, try, replicate, sample]."""
        white = self._layers(noise[:, 3:].reshape(len(noise), self._tries, *z.shape[1:]))
        sizes, drawn = [_size(layer)[:, None, None] for layer in self._layers(z)], []
        for k, (chance, layer) in enumerate(zip(chances, white, strict=False)):
            luck = special.ndtr(noise[:, 1 + k])
            picks = np.array([each[:-1].searchsorted(luck) for each in chance.cumsum(axis=1)])
            # Genes that pick the same candidate in the same draw share its curves.
            made, which = np.unique(picks * len(noise) + np.arange(len(noise)), return_inverse=True)
            curves = self._candidates.smoothed(layer[made % len(noise)], made // len(noise))
            drawn.append((curves / (_size(curves) * np.sqrt(self.clock.counts)))[which] * sizes[k])
        total = sum(drawn[1:], drawn[0]).take(self.clock.places, axis=-1)
        if len(self.clock.times) == z.shape[2]:
            return total
        *_, scatter = white
        return total + scatter / _size(scatter) * sizes[2]


@lru_cache(16)
def _fitted(null: Curves, values: bytes, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """All that a draw needs to know of some genes, which come back for batch after batch."""
    x = np.frombuffer(values).reshape(shape)
    low = np.fmin.reduce(x, axis=(1, 2), keepdims=True)
    span = np.fmax.reduce(x, axis=(1, 2), keepdims=True) - low + 1e-300
    bend, scaled, chances = null._fit(null.clock.filled((x - low) / span).clip(0, 1))
    return low, span, bend, _standard(scaled), chances, null._keep_values(x.copy())


@dataclass(frozen=True)
class Candidates:
    """Gaussian processes plus noise, each less its mean. Each is a sum of independent ``waves``
    [kernel, time, wave] with these ``variances`` [kernel, noise, wave]."""

    waves: Array
    variances: Array

    def support(self, layer: Array, courses: int) -> Array:
        """Each candidate's log chance, but for a constant, given [..., replicate, time] that hold
        so many independent courses of any one size.

        Beforehand, a candidate weighs as much as it would widen the null, since mistaking a
        smooth gene for a rough one is the costly error.
        """
        amounts = layer.reshape(-1, layer.shape[-1]) @ self.waves
        power = (amounts**2).reshape(len(self.waves), -1, layer.shape[-2], amounts.shape[2]).sum(2)
        misfit = amounts.shape[2] * np.log(power @ (1 / self.variances).mT + _TINY)
        likelihood = -courses / 2 * (misfit + np.log(self.variances).sum(axis=2)[:, None])
        prior = np.log(np.mean(self.variances**2, axis=2))[:, None]
        return (prior + likelihood).swapaxes(0, 1).reshape(*layer.shape[:-2], -1)

    def smoothed(self, white: Array, picks: Array) -> Array:
        """White noise [pick, ..., time] made into curves of the picked candidates, which are in order."""
        kernels, noises = np.divmod(picks, self.variances.shape[1])
        rows, each = white.reshape(-1, white.shape[-1]), white[0].size // white.shape[-1]
        for kernel in np.unique(kernels):
            first, stop = kernels.searchsorted([kernel, kernel + 1])
            some, waves = rows[each * first : each * stop], self.waves[kernel]
            spreads = np.sqrt(self.variances[kernel])[noises[first:stop].repeat(each)]
            some[:] = some @ waves * spreads @ waves.T
        return rows.reshape(white.shape)


@lru_cache(2)
def _candidates(times: tuple[float, ...], counts: tuple[int, ...]) -> Candidates:
    """Matérn processes of order 1/2 (rough) and 5/2 (smooth). Uneven times are also tried as if
    even, since they are often chosen to follow the pace of the response."""
    limits.require_within(n := len(times), limits.TIMES, "distinct times", "round them")
    axes, roots = [np.array(times)], np.sqrt(counts)
    if not np.allclose(np.diff(times), times[1] - times[0], atol=0):
        axes.append(np.arange(n))
    centring = np.linalg.qr(roots[:, None], "complete")[0][:, 1:]
    waves, variances = [], []
    for axis in axes:
        for length in np.geomspace(np.median(np.diff(axis)), 3 * np.ptp(axis), _LENGTHS):
            u = abs(axis[:, None] - axis) / length
            for kernel in np.exp(-u), (1 + 5**0.5 * u + 5 * u**2 / 3) * np.exp(-(5**0.5) * u):
                power, basis = np.linalg.eigh(
                    centring.T @ (roots * kernel * roots[:, None]) @ centring
                )
                waves.append(centring @ basis)
                variances.append(
                    np.outer(1 - _NOISES, power.clip(0) / power.mean()) + _NOISES[:, None]
                )
    return Candidates(np.array(waves), np.array(variances))


def _standard(x: Array) -> tuple[Array, Array, Array]:
    """Each replicate in standard units, with its mean and its spread."""
    mean, spread = x.mean(axis=-1, keepdims=True), x.std(axis=-1, keepdims=True)
    return (x - mean) / (spread + _TINY**2), mean, spread


def _size(layer: Array) -> Array:
    return np.sqrt(np.einsum("...rs,...rs->...", layer, layer) + _TINY)[..., None, None]
