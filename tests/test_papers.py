"""The two papers' results, on their real data."""

import numpy as np
import pytest

import nlc
from nlc.datasets import published


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.slow
def test_rd_mouse(seed, load):
    data, delta = load("rd_mouse"), {}
    for method in ("local", "pearson", "mi"):
        result = nlc.change(data.wild_type, data.rd, method, on="profiles", fdr="storey", rng=seed)
        top = list(data.symbols[result.genes.index])
        assert "Pde6b" in top[:2]
        assert method != "local" or "Dp1l1" in top[:3]
        delta[method] = result.pairs.set_index(["gene_a", "gene_b"]).delta
    assert delta["local"].corr(delta["mi"]) == pytest.approx(0.74, abs=0.03)


def test_th17(load):
    data = load("th17")

    def course(table, gene):
        return table.loc[gene, [2, 3]].unstack()

    marker = course(data.th17, "IL17A")
    assert nlc.train_gamma(marker, course(data.th17, "TIAM1")).gamma == 7.5
    for gene, row in published("tripathi_table4").iterrows():
        ours = nlc.kernel_correlation(
            marker, course(data.th17, gene), gamma=row.gamma, n_resamples=0
        )
        assert ours.statistic == pytest.approx(row.kernel, abs=0.01)
    for gene in ("MAP1B", "KIF11"):
        ours = nlc.kernel_correlation(
            course(data.th17, gene), course(data.th0, gene), n_resamples=0
        )
        assert ours.statistic == pytest.approx(
            published("tripathi_text").value[f"{gene} self"], abs=0.01
        )


def test_yeast(load):
    expression = load("yeast").expression
    assert expression.shape == (6178, 18) and expression.index.is_unique
    for pair, row in published("tripathi_table5").iterrows():
        x, y = expression.loc[pair.split("-")].to_numpy().reshape(2, 2, 9)
        ours = nlc.kernel_correlation(x, y, gamma=row.gamma).statistic
        assert np.sign(ours) == np.sign(row.kernel) and ours == pytest.approx(row.kernel, abs=0.07)


def test_the_simulated_cases_are_the_papers(load):
    theirs = load("twelve_cases")
    for case in range(2, 8):
        np.testing.assert_allclose(nlc.simulate.local_case(case), theirs[case], atol=1e-9)
    for case, fixed in {8: np.r_[:20, 50:100], 9: np.r_[:20, 50:70]}.items():
        np.testing.assert_allclose(
            nlc.simulate.local_case(case)[1][fixed], theirs[case][1][fixed], atol=1e-9
        )
