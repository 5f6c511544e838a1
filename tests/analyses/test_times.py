"""Times, replicates and lags, as users give them."""

import warnings

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

import nlc
from nlc.measures.lagged import lagged_pearson
from nlcbook.courses import unrelated

pytestmark = pytest.mark.filterwarnings("ignore:nothing has q")
HOURS = np.arange(0, 48, 2)
UNEVEN = np.array([0, 0.25, 0.5, 1, 2, 4, 8, 12, 24, 48])


def smooth(times, columns=None, genes=8):
    return pd.DataFrame(unrelated("smooth", times, genes), columns=columns)


def same(a, b):
    pd.testing.assert_frame_equal(a, b)


def test_times_in_every_form_and_order(method):
    table, options = smooth(UNEVEN, [f"s{k}" for k in range(10)], 4), dict(n_resamples=63)
    times, mixed = pd.Series(UNEVEN, table.columns), table.sample(frac=1, axis=1, random_state=1)
    expected = nlc.pairs(table, method, times=UNEVEN, **options)
    for given in times, times.to_dict(), [f"{t} h" for t in times[mixed.columns]]:
        same(nlc.pairs(mixed, method, times=given, **options), expected)
    cells = AnnData(mixed.T.to_numpy(), times[mixed.columns].to_frame("when"))
    assert nlc.pairs(cells, method, times="when", **options).pvalue.equals(expected.pvalue)
    assert (
        not nlc.pairs(table, method, time_course=True, **options).equals(expected) or method == "mi"
    )


def test_names_in_alphabetical_order_are_put_in_time_order():
    table = smooth(HOURS, [f"ZT{hour}" for hour in HOURS], 60)
    with pytest.warns(RuntimeWarning, match="took the times from the samples' names"):
        found = nlc.pairs(table.sort_index(axis=1), "pearson", time_course=True)
    same(found, nlc.pairs(table, "pearson", times=table.columns))
    assert (found.qvalue <= 0.05).sum() < 5


def test_uneven_names_and_a_time_column_are_used():
    expected = nlc.screen(table := smooth(UNEVEN, UNEVEN), 0, "pearson", times=UNEVEN)
    with pytest.warns(RuntimeWarning, match="took the times from the samples' names"):
        same(nlc.screen(table, 0, "pearson", time_course=True), expected)
    cells = AnnData(
        table.T.to_numpy()[::-1], pd.DataFrame({"Time (h)": UNEVEN[::-1]}, list("abcdefghij"))
    )
    with pytest.warns(RuntimeWarning, match="took the times from the column 'Time"):
        assert list(nlc.screen(cells, "0", "pearson", time_course=True).pvalue) == list(
            expected.pvalue
        )


@pytest.mark.parametrize(
    "names",
    [
        "GSM7 GSM9 GSM30 GSM31",
        "ZT0 ZT4 ZT8 ZT12",
        "wt_1h wt_2h wt_3h wt_4h",
        "d c a b",
        "T47D_0h T47D_4h T47D_8h T47D_12h",
        "3T3_a 3T3_b 3T3_c 3T3_d",
    ],
)
def test_other_names_are_even_steps_with_no_warning(names):
    table = smooth(np.arange(4), names.split(), 2)
    with warnings.catch_warnings(action="error"):
        same(
            nlc.pairs(table, "pearson", time_course=True),
            nlc.pairs(table.to_numpy(), "pearson", time_course=True),
        )


@pytest.mark.parametrize(
    ("names", "arguments", "message"),
    [
        ("ZT16 ZT20 ZT0 ZT4 ZT8 ZT12", dict(time_course=True), "in time order"),
        ("s1 s10 s11 s2 s3 s4", dict(time_course=True), "in time order"),
        ("1h 2h 3h 5h 7d 9d", dict(time_course=True), "not plain"),
        ("0h_a 0h_b 0h_c 4h_a 4h_b 4h_c", dict(replicates=list("aaabbb")), "in time order"),
        (
            "a b c d e f",
            dict(replicates=pd.Series([0, 0, 0, 4, 4, 4], list("abcdef"), name="time")),
            "as times=",
        ),
        (
            "a b c d e f",
            dict(replicates=list("aaabbb"), times=[0, 0, 0, 4, 4, 4]),
            "3 points or more, not 1",
        ),
        ("ctrl 1h 2h 4h 8h 24h", dict(time_course=True), "not plain"),
        ("0m 30m 1h 2h 4h 8h", dict(time_course=True), "not plain"),
        ("0_5h 0h 1h 2h 4h 8h", dict(time_course=True), "not plain"),
        (
            "day1_ZT0 day1_ZT8 day1_ZT16 day2_ZT0 day2_ZT8 day2_ZT16",
            dict(time_course=True),
            "not plain",
        ),
        ("ZT0 ZT0.1 ZT4 ZT4.1 ZT8 ZT8.1", dict(time_course=True), "not plain"),
        ("a b c d e f", dict(replicates=list("aaaabb")), "unequal lengths"),
        ("a b c d e f", dict(times=["E16", "P2", "P6", "P10", "P14", "P28"]), "in one unit"),
        ("a b c d e f", dict(times=[0, 1, 2, np.nan, 4, 5]), "no value for 'd'"),
        ("a b c d e f", dict(times=pd.date_range("2020", periods=6)), "divide by a unit"),
        ("a b c d e f", dict(times=[3] * 6), "all be the same"),
        ("a b c d e f", dict(times=range(5)), "each of the 6 samples"),
        ("a b c d e f", dict(times=range(6), max_lag=3), "half the span, 2.5"),
        ("a b c d e f", dict(times=range(6), max_lag=-1), "from 0"),
        ("a b c d e f", dict(max_lag=1), "needs times="),
        ("a b c d e f", dict(times=range(6), strata=list("aaabbb")), "strata must be the times"),
        ("a b c d e f", dict(times=range(6), covariates=range(6)), "covariates cannot"),
    ],
)
def test_what_is_unclear_is_refused(names, arguments, message):
    with pytest.raises(ValueError, match=message):
        nlc.pairs(smooth(np.arange(6), names.split()), "pearson", **arguments)


@pytest.mark.parametrize("form", ["donors", "prefixes", "levels", "column"])
def test_the_time_is_told_from_other_numbers(form):
    hours, donors = np.tile([0, 2, 8, 24], 2), np.repeat([1, 2], 4)
    table = smooth(np.arange(8), [f"D{d}_{h}h" for d, h in zip(donors, hours, strict=True)], 2)
    expected = nlc.pairs(table, "pearson", times=hours, replicates=donors).pvalue
    if form == "prefixes":
        table.columns = [f"rep{d}_day{h}" for d, h in zip(donors, hours, strict=True)]
    if form == "levels":
        table.columns = pd.MultiIndex.from_arrays(
            [donors, hours, donors], names=["rep", "hour", "dish"]
        )
    if form == "column":
        table = AnnData(
            table.T.to_numpy(), pd.DataFrame(dict(day=hours, Ct_GAPDH=range(8)), list("abcdefgh"))
        )
    with pytest.warns(RuntimeWarning, match="'0', '2', '8', '24'|column 'day'"):
        assert nlc.pairs(table, "pearson", replicates=donors).pvalue.equals(expected)


def test_gaps_in_replicates_do_not_hide_a_strong_pair():
    for seed in range(30, 50):
        x, noise = np.random.default_rng(seed).normal(size=(2, 3, 12))
        x[0, 5] = x[1, seed % 12] = x[2, :3] = np.nan
        assert nlc.correlate(x, x + 0.2 * noise, "pearson", n_resamples=199).pvalue <= 0.02


def test_too_many_times_are_refused_unless_there_is_no_test(rng):
    x, y = rng.normal(size=(2, 1001))
    assert abs(nlc.correlate(x, y, "pearson", time_course=True, n_resamples=0).statistic) < 0.1
    with pytest.raises(ValueError, match="1,001 distinct times"):
        nlc.correlate(x, y, "pearson", time_course=True)


@pytest.mark.parametrize("time_course", [True, False])
def test_a_replicate_may_lack_a_time(time_course):
    table = pd.DataFrame(
        unrelated("smooth", UNEVEN, 5, 3).reshape(5, -1), columns=[f"s{k}" for k in range(30)]
    )
    design = dict(
        times=pd.Series(np.tile(UNEVEN, 3), table.columns),
        replicates=pd.Series(np.repeat([1, 2, 3], 10), table.columns),
    )
    found = nlc.pairs(table.drop(columns="s14"), "kernel", time_course=time_course, **design)
    same(found, nlc.pairs(table.assign(s14=np.nan), "kernel", time_course=time_course, **design))
    assert found.pvalue.notna().all() and (found.n == 29).all()


def test_the_other_two_questions(rng):
    table, times = rng.normal(size=(5, 30)), np.repeat(UNEVEN, 3)
    same(nlc.pairs(table, "kernel", times=times, time_course=False), nlc.pairs(table, "kernel"))
    same(
        nlc.pairs(table, "kernel", times=times, strata=times),
        nlc.pairs(table, "kernel", strata=times),
    )


def test_short_series_get_pvalues():
    x = np.array([0.0, 3, 1, 4, 2])
    assert nlc.correlate(x, x + [0, 0.02, 0, -0.02, 0], "pearson", time_course=True).pvalue < 0.001
    assert 0.005 < nlc.correlate(x, x, "spearman", time_course=True).pvalue < 0.1


def test_silence_is_explained_once(rng):
    table = smooth(np.arange(6), genes=200)
    with pytest.warns(
        RuntimeWarning, match=r"needs a statistic of 0\.9[89].*time_course=False.*strata="
    ) as said:
        nlc.screen(table, 0, "pearson", time_course=True)
    assert len(said) == 1
    with pytest.warns(RuntimeWarning, match="could not pass at all"):
        nlc.screen(table, 0, "spearman", time_course=True)
    table.loc[1] = table.loc[0]
    with warnings.catch_warnings(action="error"):
        nlc.screen(table, 0, "pearson", time_course=True)


@pytest.mark.parametrize("times", [HOURS, UNEVEN])
def test_lags_follow_the_definition(times, rng):
    step = np.median(np.diff(times))
    for x, y in rng.normal(size=(20, 2, len(times))):
        each = {lag: lagged_pearson(x, y, times, lag) for lag in step * np.arange(-3, 4)}
        best = max(each, key=lambda lag: abs(each[lag]))
        found = nlc.correlate(x, y, "pearson", times=times, max_lag=3.5 * step, n_resamples=0)
        assert (found.lag, found.statistic) == pytest.approx((best, each[best]))


def test_every_call_agrees_on_a_lag(method, follower):
    wander = nlc.simulate.autoregressive(3, 42, 0.5)
    table, options = (
        np.array([wander[0, 2:], follower(wander[0, :-2]), wander[1, 2:]]),
        dict(times=np.arange(40) * 3, max_lag=9),
    )
    table[1, 7] = np.nan
    hit = nlc.screen(table, 0, method, n_resamples=99, **options).loc[1]
    back = nlc.screen(table, 1, method, n_resamples=99, **options).loc[0]
    row = nlc.pairs(table, method, n_resamples=99, **options).iloc[0]
    assert (hit.lag, back.lag, row.lag) == (6, -6, 6) and max(hit.pvalue, back.pvalue) <= 0.05
    entry = nlc.matrix(table, method, **options).iloc[0, 1]
    assert [back.statistic, row.statistic, entry] == pytest.approx([hit.statistic] * 3)
    assert nlc.correlate(*table[:2], method, n_resamples=0, **options).lag == 6


def test_replicates_share_one_lag_and_samples_of_a_time_are_averaged(rng):
    x, y = (np.sin((HOURS - lag) / 4) + 0.1 * rng.normal(size=(3, 24)) for lag in (0, 4))
    found = nlc.kernel_correlation(x, y, times=HOURS, max_lag=6)
    assert found.lag == 4 and found.replicates.mean() == pytest.approx(found.statistic)
    pooled = nlc.correlate(x.ravel(), y.ravel(), "pearson", times=np.tile(HOURS, 3), max_lag=6)
    assert pooled.statistic == pytest.approx(
        lagged_pearson(x.mean(axis=0), y.mean(axis=0), HOURS, 4)
    )


def test_local_correlation_takes_times_in_any_order(rng):
    x, y = unrelated("smooth", HOURS, 2)
    order = rng.permutation(24)
    a, b = (
        nlc.local_correlation(x, y, times=HOURS),
        nlc.local_correlation(x[order], y[order], times=HOURS[order]),
    )
    assert a.statistic == b.statistic and a.pvalue == pytest.approx(b.pvalue, abs=0.04)
    assert a.pvalue > 5 * nlc.local_correlation(x, y).pvalue
    np.testing.assert_allclose(a.point_shares(0.3)[order], b.point_shares(0.3))


def test_change_takes_times_and_lags(rng):
    def condition(lag):
        waves = np.array([np.sin(HOURS / 4), np.sin((HOURS - abs(lag)) / 4) * np.sign(lag)])
        return np.tile(waves, 4) + 0.1 * rng.normal(size=(2, 96))

    control, treated, times = condition(2), condition(-4), np.tile(HOURS, 4)
    courses = np.repeat(range(4), 24)
    row = nlc.change(
        control, treated, "pearson", times=times, replicates=courses, max_lag=4
    ).pairs.iloc[0]
    assert (row.lag_control, row.lag_treated, row.pvalue <= 2 / 70) == (2, 4, True)
    shorter = dict(times=(times, times[1:]), replicates=(courses, courses[1:]))
    assert nlc.change(control, treated[:, 1:], "pearson", **shorter).pairs.pvalue[0] <= 2 / 70
    assert nlc.change(control, treated, "pearson", times=times).pairs.pvalue[0] < 0.005


@pytest.mark.slow
def test_change_holds_its_level_when_samples_of_a_time_swap_labels(rng):
    times = np.repeat(UNEVEN, 3)
    courses = np.repeat(unrelated("smooth", UNEVEN, 60), 3, axis=1)
    control, treated = courses + 0.5 * rng.normal(size=(2, 60, 30))
    for name in "pearson", "kernel":
        assert (
            0.01
            < np.mean(nlc.change(control, 2 + 3 * treated, name, times=times).pairs.pvalue <= 0.05)
            < 0.075
        )


def test_plots_show_the_courses_aligned():
    table = pd.DataFrame([np.sin(HOURS / 4), np.sin((HOURS - 4) / 4)], ["a", "b"], HOURS)
    hits = nlc.screen(table, "a", "pearson", times=HOURS, max_lag=6, n_resamples=0)
    first, _, second = nlc.plot.top_hits(hits, table.iloc[:, ::-1]).axes[0].lines
    np.testing.assert_array_equal(second.get_xdata(), HOURS - 4)
    assert np.corrcoef(first.get_ydata()[:-2], second.get_ydata()[2:])[0, 1] > 0.9999


def test_aligned_courses_match_times_by_name():
    x = pd.Series(np.sin(HOURS / 4), [f"ZT{hour}" for hour in HOURS])
    for times in x.index, pd.Series(HOURS, x.index)[::-1]:
        assert np.corrcoef(nlc.plot.aligned(x, x, times, 0).lines[0].get_ydata(), x)[0, 1] > 0.9999
    with pytest.raises(ValueError, match="each of the 24"):
        nlc.plot.aligned(x, x, range(5), 0)


def test_of_very_many_courses_only_the_strongest_pairs_are_tested(rng, monkeypatch):
    table = rng.normal(size=(40, 16))
    table[1] = table[0] + 0.01 * table[1]
    whole = nlc.pairs(table, "pearson", time_course=True, top=5)
    monkeypatch.setattr(nlc.limits, "COURSE_PAIRS", 100)
    monkeypatch.setattr(nlc.inference.report, "CANDIDATES", 5)
    some = nlc.pairs(table, "pearson", time_course=True, top=5)
    np.testing.assert_allclose(some.iloc[:, :3], whole.iloc[:, :3])
    assert some.qvalue[0] <= 0.05
    assert some.qvalue[4] == min(1, 780 / 5 * some.pvalue.max())
    assert nlc.pairs(table, "pearson", time_course=True).pvalue.notna().sum() == 780
