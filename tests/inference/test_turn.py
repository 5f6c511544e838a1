"""The turn test: its level on monotone relations, its power, and what it says of a turn."""

import numpy as np
import pandas as pd
import pytest

import nlc
from nlc.measures.turn import Slope, confirmed, fanning, turn
from nlcbook.courses import unrelated
from nlcbook.power import pvalues

slow = pytest.mark.slow
pytestmark = pytest.mark.filterwarnings("ignore:allowed for sequencing depth")
MONOTONE = {
    "independent": lambda x, e, u: e,
    "line": lambda x, e, u: x + 0.5 * e,
    "sigmoid": lambda x, e, u: np.tanh(5 * x) + 0.3 * e,
    "late rise": lambda x, e, u: 30 * np.maximum(x - 0.6, 0) + e,
    "early fall": lambda x, e, u: 30 * np.maximum(-x - 0.6, 0) + e,
    "step": lambda x, e, u: (x > 0) + 0.1 * e,
    "uneven noise": lambda x, e, u: np.exp(2 * x) * (1 + 0.5 * e),
    "skewed noise": lambda x, e, u: x + 0.3 * np.exp(1.5 * e),
    "outliers": lambda x, e, u: x + e * np.where(u < 0.15, 3, 0.2),
    "sparse counts": lambda x, e, u: np.floor(np.exp(4 * x - 3 + e)),
    "few dropouts": lambda x, e, u: (x + 3 + 0.3 * e) * (u > 0.2),
    "many dropouts": lambda x, e, u: (x + 3 + 0.3 * e) * (u > 0.5),
}


def simulated(shape, rng, n, pairs=1000):
    x, u = rng.uniform(-1, 1, (pairs, n)), rng.random((pairs, n))
    return x, shape(x, rng.normal(size=x.shape), u)


def rate(x, y, **arguments):
    return np.mean(pvalues(x, y, "turn", n_resamples=99, **arguments) <= 0.05)


@pytest.mark.parametrize("seed", range(6))
def test_both_ways_agrees_with_the_definition(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(2, 9 + 12 * seed))
    x, y = (x, y + x**2) if seed % 2 else (np.maximum(0, x.round(1)), (y + x**2).round())
    expected = max(confirmed(turn(*way), fanning(*way)) for way in [(x, y), (y, x)])
    for a, b in (x, y), (y, x), (-x, y), (-y[::-1], -x[::-1]):
        found = nlc.correlate(a, b, "turn", both_ways=True, n_resamples=0)
        assert found.statistic == pytest.approx(expected, abs=1e-9)


@slow
@pytest.mark.parametrize("shape", MONOTONE)
@pytest.mark.parametrize("n", [40, 150])
def test_level(shape, n, rng):
    x, y = simulated(MONOTONE[shape], rng, n)
    assert max(rate(x, y), rate(x, y, both_ways=True)) <= 0.07


@slow
def test_dropouts_would_turn_if_either_gene_could_simply_be_the_axis(rng):
    x, y = simulated(MONOTONE["few dropouts"], rng, 150, 100)
    assert rate(y, x) > 0.8


@slow
@pytest.mark.parametrize("signs", [(1, 1), (1, -1)])
def test_level_when_both_genes_are_mostly_zero(signs, rng):
    x, y = np.floor(rng.lognormal(-1.3, size=(2, 2000, 60)))
    y[:, 0], x[:, 0], y[:, 1], x[:, 1] = 0, 3, 3, 0
    y += np.where(x == 0, rng.random(x.shape) < 0.3, 0)
    assert rate(signs[0] * x, signs[1] * y, both_ways=True) <= 0.06


@slow
def test_a_fan_turns_only_along_its_width(rng):
    x, y = simulated(lambda x, e, u: (x + 1) * e, rng, 150, 300)
    assert rate(x, y) <= 0.05 and rate(y, x) > 0.9


@slow
@pytest.mark.parametrize(
    ("shape", "n", "one_way", "both_ways"),
    [
        (lambda x, e, u: x**2 + 0.2 * e, 40, 0.85, 0.7),
        (lambda x, e, u: (x + 0.4) ** 2 + 0.08 * e, 150, 0.95, 0.85),
        (lambda x, e, u: np.sin(2 * np.pi * x) + 0.3 * e, 150, 0.95, 0.9),
    ],
    ids=["parabola", "tilted", "sine"],
)
def test_power(shape, n, one_way, both_ways, rng):
    x, y = simulated(shape, rng, n, 300)
    assert rate(x, y) >= one_way and rate(y, x, both_ways=True) >= both_ways


@pytest.mark.parametrize("vertex", [0.3, 0.5, 0.7])
@pytest.mark.parametrize(("sign", "kind"), [(1, "valley"), (-1, "peak")])
def test_it_says_where_the_turn_is(vertex, sign, kind, rng):
    x = rng.lognormal(size=300)
    y = sign * abs(np.log(x / np.quantile(x, vertex))) + 0.2 * rng.normal(size=300)
    one = nlc.correlate(x, y, "turn", n_resamples=99)
    assert (one.turn, one.along, one.pvalue) == (kind, "x", 0.01)
    assert one.position == pytest.approx(vertex, abs=0.07)
    table, few = pd.DataFrame([y, x], ["target", "dose"]), dict(n_resamples=99)
    for rows in nlc.pairs(table, "turn", **few), nlc.screen(table, "target", "turn", **few):
        assert rows[["turn", "along", "position"]].to_numpy().tolist() == [
            [kind, "dose", one.position]
        ]
        (ax, *_) = nlc.plot.top_hits(rows, table).axes
        assert ax.get_xlabel() == "dose"
        assert ax.lines[0].get_xdata()[0] == pytest.approx(np.quantile(x, one.position))


def test_a_best_dose_among_three_is_sought_only_along_the_dose(rng):
    dose = pd.Series(np.repeat([0, 1, 2], 20), name="dose")
    table = pd.DataFrame(rng.normal(size=(2, 60)) * [0 * dose + 1, 4.0**dose], ["best", "fan"])
    table.loc["best"] += 5 * (dose == 1)
    hits = nlc.screen(table, dose, "turn", n_resamples=99)
    assert list(hits.loc["best", ["turn", "along", "position", "pvalue"]]) == [
        "peak",
        "dose",
        0.5,
        0.01,
    ]
    assert hits.pvalue["fan"] > 0.05
    drawn = nlc.plot.top_hits(hits, table).axes[0].collections[0].get_offsets()
    np.testing.assert_array_equal(drawn.T, [dose, table.loc["best"]])


def test_the_example_table():
    hits = nlc.screen(nlc.simulate.example_table(), "MARKER", "turn")
    assert (
        {"PARABOLA", "WAVE"}
        <= set(hits.index[hits.qvalue <= 0.05])
        <= {"PARABOLA", "WAVE", "CROSS"}
    )
    line = nlc.correlate(range(30), range(30), "turn")
    assert (line.statistic, line.pvalue, line.turn, np.isnan(line.position)) == (0, 1, "", True)


def planted_rate(table, **design):
    """For each even row with the next."""
    each = (table[k : k + 2] for k in range(0, len(table), 2))
    return np.mean(
        [nlc.pairs(two, "turn", n_resamples=99, **design).pvalue <= 0.05 for two in each]
    )


@slow
@pytest.mark.parametrize("design", ["strata", "small strata", "covariates", "depth"])
def test_confounders_make_no_turn_and_hide_none(design, rng):
    z, rates = np.sort(rng.uniform(-1, 1, 150)), {}
    labels = np.arange(150) // (10 if design == "small strata" else 50)
    for name, shape in dict(line=lambda x: x, parabola=lambda x: 3 * x**2).items():
        x = rng.uniform(-1, 1, (100, 150))
        own = np.stack([x, shape(x) + 0.3 * rng.normal(size=x.shape)], axis=1)
        if design == "depth":
            table, given = rng.poisson(30 * np.exp(own / 2 + 2 * z)), dict(depth=np.exp(2 * z))
        elif design == "covariates":
            table, given = own + [5 * z, 10 * z**2], dict(covariates=z)
        else:
            step = 2 * labels / labels.max() - 1
            table, given = own + [5 * step, 10 * step**2], dict(strata=labels)
        rates[name] = planted_rate(table := table.reshape(200, 150), **given)
        assert design == "depth" or planted_rate(table[:20]) > 0.8  # The confounder alone turns.
    # The shallow samples' counts are noisy, so there the yardstick is division by the true depth.
    least = planted_rate(table / given["depth"]) - 0.1 if design == "depth" else 0.9
    assert rates["line"] <= 0.06 and rates["parabola"] >= least > 0.4


@slow
@pytest.mark.parametrize("kind", ["smooth", "AR(1)"])
def test_time_courses(kind, rng, request):
    x, other = unrelated(kind, times := np.arange(48), 2, 500, rng=rng)
    x, other = ((v - v.mean(-1, keepdims=True)) / v.std(-1, keepdims=True) for v in (x, other))
    for y in other, x + other, 5 * np.maximum(x - 0.8, 0) + other:
        assert rate(x, y, times=times) <= 0.075
    if kind == "smooth":
        reason = "unrelated smooth curves have near-perfect windows, so the power is about 0.3"
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    assert rate(x, abs(x - np.median(x, -1, keepdims=True)) + 0.1 * other, times=times) > 0.5


@slow
def test_tiny_pvalues_against_a_million_shuffles(rng):
    x = np.arange(1.0, 41)
    y = (x - 20) ** 2 + 70 * rng.normal(size=40)
    found, k = nlc.correlate(x, y, "turn"), np.arange(50_000)
    null = [
        Slope().score(rng.permuted(x + 0 * k[:, None], axis=1), x[None], k, 0 * k)
        for _ in range(20)
    ]
    counted = np.mean(np.array(null) >= found.statistic)
    assert 1e-5 < counted < 1e-3 and 0.5 < found.pvalue / counted < 10
