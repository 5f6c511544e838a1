"""Level and power of `change` on simulated pairs."""

import numpy as np
import pytest
from scipy import stats

import nlc
from nlc.engine.running import Runner
from nlc.inference import choosing
from nlc.inference.counting import Plan
from nlc.inference.design import read_design
from nlc.inference.driver import Driver
from nlc.table import as_table

pytestmark = pytest.mark.slow


def related(rng, r, n, pairs=1000, tails=None):
    """Each even row and the next have correlation r."""
    x, noise = rng.normal(size=(2, pairs, n))
    both = np.stack([x, r * x + np.sqrt(1 - np.square(r)) * noise], axis=1)
    scale = np.sqrt(rng.chisquare(tails, (pairs, 1, n)) / tails) if tails else 1
    return (both / scale).reshape(-1, n)


def rejected(control, treated, method, strata=None, depth=False, n_resamples=99):
    """The share of those pairs with p at most 0.05, by the test that `change` runs on all pairs."""
    tables, p = (as_table(control), as_table(treated)), []
    table = tables[0].beside(tables[1])
    design = read_design(table, [len(t.obs) for t in tables], strata=strata, depth=depth)
    for seed, first in enumerate(np.array_split(np.arange(0, len(table), 2), 20)):
        plan = Plan(2000, n_resamples, seed)
        if not seed:
            test, values = choosing.unchanged(
                table, design, plan.measure(method, {}).symmetric(), plan
            )
        for rows in Driver(test, values, plan, Runner()).run([(first, first + 1)], 1):
            p += list(rows["pvalue"])
    assert len(p) == len(table) / 2 and not np.isnan(p).any()
    return np.mean(np.array(p) <= 0.05)


def test_that_helper_agrees_with_change(rng):
    control, treated = related(rng, 0.2, 30, 20), related(rng, 0.7, 30, 20)
    found = nlc.change(control, treated, "pearson").pairs.query("gene_a // 2 == gene_b // 2")
    ours = rejected(control, treated, "pearson", n_resamples=999)
    assert 0.3 < ours == pytest.approx(np.mean(found.pvalue <= 0.05), abs=0.11)


@pytest.mark.parametrize("name", ["pearson", "spearman"])
@pytest.mark.parametrize(
    "row", [(0, 30, 0.6, 30), (0.8, 30, 0.95, 30), (0.9, 20, 0.99, 20), (0.6, 100, 0.95, 10)]
)
def test_power_against_fishers_z(name, row, rng):
    tables = related(rng, *row[:2], 2000), related(rng, *row[2:], 2000)
    seen = tables if name == "pearson" else [stats.rankdata(t, axis=1) for t in tables]
    r = [stats.pearsonr(t[::2], t[1::2], axis=1).statistic.clip(max=0.9999) for t in seen]
    # Spearman's z varies more than Pearson's, and more so the stronger it is.
    spread = 1 if name == "pearson" else 1 + np.mean(r, axis=0) ** 2 / 2
    error = np.sqrt(spread * (1 / (row[1] - 3) + 1 / (row[3] - 3)))
    fisher = np.mean(abs(np.arctanh(r[0]) - np.arctanh(r[1])) / error > 1.96)
    ours = rejected(*tables, name, n_resamples=999)
    print(name, row, ours, fisher)
    assert ours > fisher - 0.1


def unchanged(rng, case):
    """Two conditions whose genes are related alike, and their strata."""
    if case == "heavy tails":
        return related(rng, 0.6, 30, tails=3), related(rng, 0.6, 30, tails=3), None
    if case == "heavy against normal":
        return related(rng, 0.6, 15, tails=3), related(rng, 0.6, 60), None
    if case == "zeros":
        hidden = stats.norm.cdf([related(rng, 0.6, 60), related(rng, 0.6, 60)])
        return stats.poisson.ppf(hidden[0], 5), stats.poisson.ppf(hidden[1], 0.5), None
    if case == "unbalanced":  # The strata differ in level, spread and correlation.
        strata = [np.arange(60) >= 45, np.arange(60) >= 15]
        return *(related(rng, 0.8 * s, 60) * (1 + s) + 2 * s for s in strata), strata
    size = {"shifted": 20, "shifted small": 4, "shifted twos": 2, "paired": 1}[case]
    strata, r = np.arange(40) // size, 0 if case == "shifted" else 0.5
    shift = 3 * (strata < strata.max() / 2) if size > 1 else 0
    donors = related(rng, 0.5, 40) if size == 1 else 0
    return related(rng, r, 40) + donors, related(rng, r, 40) + donors + shift, strata


@pytest.mark.parametrize(
    "case",
    ["heavy tails", "heavy against normal", "zeros", "unbalanced", "shifted"]
    + ["shifted small", "shifted twos", "paired"],
)
def test_level(method, case, rng):
    control, treated, strata = unchanged(rng, case)
    rate = rejected(control, treated, method, strata)
    print(method, case, rate)
    assert 0.004 <= rate <= 0.08


@pytest.mark.parametrize("name", ["pearson", "spearman", "distance"])
@pytest.mark.parametrize("size", [4, 20])
def test_a_change_within_shifted_strata_is_found(name, size, rng):
    strata = np.arange(60) // size
    control, treated = (related(rng, r, 60, 100) + 3 * strata for r in (0, 0.8))
    assert rejected(control, treated, name, strata) > 0.8


@pytest.mark.parametrize("name", ["pearson", "spearman", "mi"])
@pytest.mark.parametrize("r", [0, 0.7])
@pytest.mark.filterwarnings("ignore:allowed for sequencing depth")
def test_conditions_sequenced_to_different_depths(name, r, rng):
    def condition(mean, spread):
        return rng.poisson(mean * np.exp(0.5 * related(rng, r, 80)) * rng.lognormal(0, spread, 80))

    control, treated = condition(50, 0.1), condition(50, 0.7)
    rate = rejected(control, treated, name, depth=None)
    print(name, r, rate)
    assert rate <= 0.08 < rejected(control, treated, name)


def many(rng, case, r=0.6, n=choosing.PLENTY):
    """Conditions just large enough for the test by moments, with these correlations, and strata."""
    if case == "heavy against normal":
        return related(rng, 0.6, n, tails=3), related(rng, r, 4 * n), None
    if case == "strata":
        strata = np.arange(2 * n) // n
        return *(related(rng, s * strata, 2 * n) + 2 * strata for s in (0.6, r)), [strata] * 2
    if case == "paired":
        donors = related(rng, 0.5, n)
        return related(rng, 0.6, n) + donors, related(rng, r, n) + donors, np.arange(n)
    tables = [related(rng, s, n, tails=3 if case == "heavy tails" else None) for s in (0.6, r)]
    return *(np.exp(tables) if case == "skewed" else tables), None


@pytest.mark.parametrize(
    "case", ["normal", "heavy tails", "heavy against normal", "skewed", "strata", "paired"]
)
def test_moments_keep_the_level_and_the_power(case, rng, monkeypatch):
    monkeypatch.setattr(choosing, "MOST_AWKWARD", 1)  # As if these were a few genes among many.
    same, changed = many(rng, case), many(rng, case, 0.75)
    level, power = (rejected(a, b, "pearson", strata) for a, b, strata in (same, changed))
    monkeypatch.setattr(choosing, "PLENTY", np.inf)
    by_jackknife = rejected(*changed[:2], "pearson", changed[2])
    print(case, level, power, by_jackknife)
    assert 0.02 <= level <= 0.08 and 0.1 < by_jackknife < power + 0.05


def test_moments_agree_with_the_jackknife_and_leave_tied_genes_to_it(rng, monkeypatch):
    tables = [
        as_table(np.vstack([related(rng, r, 900, 15), rng.poisson(1, 900)])) for r in (0.5, 0.6)
    ]
    table, plan, found = tables[0].beside(tables[1]), Plan(2, None, 0), []
    design, noise = read_design(table, [900, 900], depth=False), rng.normal(size=(20, 1800))
    for plenty in choosing.PLENTY, np.inf:
        monkeypatch.setattr(choosing, "PLENTY", plenty)
        test, values = choosing.unchanged(table, design, plan.measure("pearson", {}), plan)
        found.append(test.resampled(values, values, np.arange(30), np.arange(1, 31), noise))
    np.testing.assert_allclose(*found, rtol=0.02)
    np.testing.assert_allclose(found[0][-1], found[1][-1])
    assert (found[0][:-1] != found[1][:-1]).all()


@pytest.mark.parametrize("r", [0.999, 1])
def test_moments_find_a_near_copy_that_is_lost(r, rng):
    control, treated = related(rng, r, 300, 20), related(rng, 0.99, 300, 20)
    assert rejected(control, treated, "pearson") == 1
    assert rejected(control, related(rng, r, 300, 20), "pearson") <= 0.2
