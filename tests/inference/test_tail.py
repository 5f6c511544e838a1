"""Tiny p-values: against exact laws, against millions of shuffles, and in whole tables."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats

import nlc
from nlc.inference.counting import Plan, threshold
from nlc.inference.driver import Driver, new_rows
from nlc.inference.groups import Groups
from nlc.inference.independence import Independence
from nlc.inference.nulls import Labels, Shuffle, Within
from nlc.inference.splitting import look_up, walk
from nlc.measures.scoring import ranked_if_enough, score_pairs


def kendall_cases(n, exponents):
    """Orders of n points with so few inversions that p is just above each power of ten."""
    law = np.ones(1)
    for k in range(2, n + 1):
        law = np.convolve(law, np.ones(k) / k)
    p, orders = 2 * np.cumsum(law), []
    inversions = np.searchsorted(p, 10.0 ** -np.array(exponents))
    for left in inversions:
        rest, order = list(range(n)), []
        while rest:
            order.append(rest.pop(skip := min(left, len(rest) - 1)))
            left -= skip
        orders.append(order)
    return np.array(orders), p[inversions]


def assert_a_safe_bound(ratios):
    assert ratios.min() >= 0.5 and ratios.max() <= 10
    assert (ratios < 1).mean(axis=0).max() <= 0.1


@pytest.mark.slow
@pytest.mark.parametrize(("n", "runs"), [(30, 40), (200, 20)])
def test_a_shared_tail_against_kendalls_exact_law(n, runs):
    orders, truth = kendall_cases(n, range(5, 13))
    assert truth[3] == pytest.approx(stats.kendalltau(range(n), orders[3], method="exact").pvalue)
    table = np.vstack([range(n), orders])
    found = [nlc.screen(table, 0, "kendall", rng=k).sort_index() for k in range(runs)]
    assert all(each.estimated.all() for each in found)
    assert_a_safe_bound(np.array([each.pvalue / truth for each in found]))


def test_one_pair_against_kendalls_exact_law():
    orders, truth = kendall_cases(30, [6, 11])
    found = [[nlc.correlate(range(30), y, "kendall", rng=k) for y in orders] for k in range(10)]
    assert all(each.estimated for run in found for each in run)
    assert_a_safe_bound(np.array([[each.pvalue for each in run] for run in found]) / truth)


def test_shared_zeros_against_fishers_exact_law():
    """Two sparse genes have few distinct statistics, and the walk must climb from one to the next."""
    x = np.arange(300) < 12
    for overlap in (5, 7):
        y, truth = np.roll(x, 12 - overlap), stats.hypergeom.sf(overlap - 1, 300, 12, 12)
        found = [nlc.correlate(x, y, "mi", rng=k).pvalue for k in range(5)]
        assert min(found) / truth > 0.5 and max(found) / truth < 10


@pytest.mark.slow
@pytest.mark.parametrize("ties", [False, True])
def test_walks_against_millions_of_shuffles(method, ties, rng):
    """The thresholds are the 200th and the 20th largest of two million plain shuffles."""
    pair = rng.lognormal(size=(2, 1, 26))
    measure = Plan(1, None, 0).measure(method, {})
    pair = ranked_if_enough(measure, np.floor(pair) if ties else pair)
    k, null = np.arange(20_000), []
    for _ in range(100):
        shuffled = rng.permuted(pair[0 * k], axis=2)
        null.append(measure.strength(score_pairs(measure, shuffled, pair[1:], k, 0 * k)[0]))
    null = np.sort(np.concatenate(null))
    tested = null[[-200, -20]]
    counted = (len(null) - np.searchsorted(null, threshold(tested))) / len(null)
    test, ratios = Independence(measure, Shuffle()), []
    for seed in range(4):
        levels = walk(test, pair, np.random.default_rng(seed))
        rows = look_up(new_rows(i=[0, 0], tested=tested), levels, 1e-12)
        ratios.append(rows["pvalue"] / counted)
    assert np.min(ratios) > 0.5 and np.max(ratios) < 10
    assert (np.median(ratios, axis=0) > 0.85).all()  # The count of 20 is itself uncertain.


@pytest.mark.slow
def test_walks_under_shuffled_labels(rng, monkeypatch):
    control, treated = rng.normal(size=(2, 2, 30))
    treated[1] += 2.5 * treated[0]
    table = [np.vstack([each, rng.normal(size=(60, 30))]) for each in (control, treated)]
    counted = nlc.change(control, treated, "pearson", n_resamples=4_000_000).pairs.iloc[0]
    monkeypatch.setattr(Driver, "dearer", lambda *_: True)  # Or counting might settle the pair.
    walked = nlc.change(*table, "pearson").pairs.query("gene_a == 0 and gene_b == 1").iloc[0]
    assert walked.estimated and 0.5 < walked.pvalue / max(counted.pvalue, 0.01 / 1891) < 10


def test_an_explicit_number_of_resamples_is_counted(method, rng):
    table = rng.normal(size=(6, 40))
    table[1] = table[0] + 0.01 * table[1]
    best = nlc.pairs(table, method, n_resamples=5000).iloc[0]
    assert (best.gene_b, best.pvalue, best.resamples, best.estimated) == (1, 1 / 5001, 5000, False)


def test_the_best_hits_do_not_tie(rng):
    table = rng.normal(size=(200, 60))
    table[1:6] += table[0] * np.array([[1.3], [1.0], [0.8], [0.7], [9]])
    hits = nlc.screen(table, 0, "spearman")
    assert hits.pvalue[hits.pvalue > 1e-12][:3].is_unique and hits.pvalue.is_monotonic_increasing
    assert hits.pvalue.iloc[0] == 1e-12 and hits.estimated.iloc[0] and not hits.estimated[5:].any()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["spearman", "distance"])
def test_one_near_copy_among_200_million_pairs(name, rng):
    table = rng.normal(size=(20_000, 30))
    table[17] = table[12_345] + 0.1 * table[17]
    hits = nlc.pairs(table, name, top=20).query("qvalue <= 0.05")
    assert hits[["gene_a", "gene_b"]].to_numpy().tolist() == [[17, 12_345]]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["spearman", "distance"])
def test_false_discovery_rate_with_correlated_modules(name, rng):
    """Ten modules of five genes among 250, so that p-values are both tiny and dependent."""
    module, shares, found = np.r_[np.repeat(range(10), 5), 10:210], [], []
    for seed in range(25):
        table = rng.normal(size=(210, 30))[module] + 0.55 * rng.normal(size=(250, 30))
        hits = nlc.pairs(table, name, rng=seed).query("qvalue <= 0.05")
        true = module[hits.gene_a] == module[hits.gene_b]
        shares.append(1 - true.mean())
        found.append(true.sum())
    assert np.mean(found) > 80 and 0.005 < np.mean(shares) < 0.05 + 2 * stats.sem(shares)


def test_listed_noise_gives_every_draw_once():
    x = np.arange(5.0)[None, None]
    drawn = Shuffle().resample(x, Shuffle().listed(5, slice(0, 120)))[0, :, 0]
    assert sorted(map(tuple, drawn)) == list(itertools.permutations(range(5)))
    within = Within(Groups(np.array([1, 0, 1, 0, 1])), np.empty((0, 5)), True)
    drawn = within.resample(x, within.listed(5, slice(0, 12)))[0, :, 0]
    assert len(np.unique(drawn, axis=0)) == within.orderings(5) == 12 and (drawn % 2 == x % 2).all()
    labels = Labels(np.arange(7) >= 3, np.array([0, 0, 1, 0, 0, 1, 1]))
    treated = labels.deal(labels.listed(7, slice(0, 18)))[:, 3:]
    assert len(set(map(frozenset, treated))) == labels.orderings(7) == math.comb(4, 2) * 3


def test_a_measure_is_calibrated_once_and_scored_once(monkeypatch, rng):
    omnibus, calls = type(nlc.measures.MEASURES["omnibus"]), []
    for name in ("fit", "score"):
        plain = getattr(omnibus, name)
        monkeypatch.setattr(omnibus, name, lambda *a, f=plain: calls.append(f.__name__) or f(*a))
    assert nlc.correlate(*rng.normal(size=(2, 20)), "omnibus", n_resamples=0, rng=771).part
    assert calls == ["score", "fit"]
