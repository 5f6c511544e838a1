"""The significant pairs as a graph, and its modules."""

from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from nlc import limits
from nlc.arrays import Seed, as_seed

_DROPPED = ["n", "resamples", "estimated", "gene"]
_CONTRAST = (
    4  # In a cohort most pairs are significant, and only their strengths tell modules apart.
)


def network(hits: Any, *, alpha: float = 0.05, resolution: float = 1, rng: Seed = 0) -> nx.Graph:
    """The graph of a result's significant pairs, with its genes sorted into modules.

    Parameters
    ----------
    hits : DataFrame
        The result of :func:`pairs`, :func:`screen` or :func:`change`, or some of its rows.
    alpha : float
        The q-value up to which a pair is an edge.
    resolution : float
        Larger values give more and smaller modules.
    rng : int or Generator
        The seed of the search for modules, which is networkx's Louvain method.

    Returns
    -------
    networkx.Graph
        Nodes have a ``module``, numbered from 1 by size, and a ``strength``: the total weight of
        their edges within it. They are in that order. Genes with no edge are left out. Edges
        have the result's columns, with a change's ``delta`` as the ``statistic``, and a ``weight``:
        the statistic's share of the largest in size, to the fourth power. An edge with a ``lag``
        names the gene that leads as ``first``.

    Examples
    --------
    >>> hits = pd.DataFrame(dict(gene_a=list("aacx"), gene_b=list("bcby"), statistic=1, qvalue=0))
    >>> dict(network(hits).nodes(data="module"))
    {'a': 1, 'b': 1, 'c': 1, 'x': 2, 'y': 2}
    """
    if not (0 < alpha <= 1 and resolution > 0):
        raise ValueError("alpha must be above 0 and at most 1, and resolution above 0")
    edges = _edges(hits if isinstance(hits, pd.DataFrame) else getattr(hits, "pairs", None), alpha)
    # The search depends on the order of the nodes, so they are numbered in that of their names.
    names = sorted({*edges.gene_a, *edges.gene_b}, key=str)
    ends = np.sort([pd.Index(names).get_indexer(edges[c]) for c in ("gene_a", "gene_b")], axis=0)
    # Weights count relative to their two genes' totals, or strong modules would make weak ones merge.
    totals = np.bincount(ends.ravel(), np.tile(edges.weight, 2))
    relative, numbered = (
        edges.weight / np.sqrt(totals)[ends].prod(axis=0),
        nx.empty_graph(len(names)),
    )
    for a, b, weight, share in sorted(zip(*ends.tolist(), edges.weight, relative, strict=True)):
        numbered.add_edge(a, b, weight=weight, share=share)
    modules = nx.community.louvain_communities(numbered, "share", resolution, seed=as_seed(rng))
    graph = nx.Graph()
    for module, members in enumerate(sorted(modules, key=lambda m: (-len(m), min(m))), 1):
        for k, strength in sorted(numbered.subgraph(members).degree(weight="weight"), key=_hubs):
            graph.add_node(names[k], module=module, strength=float(strength))
    for row in edges.to_dict("records"):
        graph.add_edge(row.pop("gene_a"), row.pop("gene_b"), **row)
    return graph


def _hubs(node: tuple[int, float]) -> tuple[float, int]:
    return -round(node[1], 9), node[0]


def _edges(hits: pd.DataFrame | None, alpha: float) -> pd.DataFrame:
    if hits is not None and "gene_a" not in hits and "marker" in hits.attrs:
        hits = hits.assign(gene_a=hits.attrs["marker"], gene_b=hits.get("gene", hits.index))
    hits = pd.DataFrame(hits).rename(columns={"delta": "statistic"})
    if not {"gene_a", "gene_b", "statistic", "qvalue"} <= set(hits):
        raise ValueError(
            "hits must be a result of pairs, screen or change; a screen read from a file needs"
            " its marker back, as hits.attrs['marker']"
        )
    if len(hits) and hits.qvalue.isna().all():
        raise ValueError("these pairs were not tested, so none can be called significant")
    edges = hits[hits.qvalue <= alpha].drop(columns=_DROPPED, errors="ignore")
    limits.require_within(len(edges), limits.EDGES, "edges", "keep the strongest, with top")
    if "lag" in edges:  # An edge has no direction to give the lag a sign.
        edges["first"] = edges.gene_a.where(edges.lag >= 0, edges.gene_b)
        edges["lag"] = edges.lag.abs()
    sizes = edges.statistic.abs()
    return edges.assign(weight=(sizes / sizes.max()).fillna(1) ** _CONTRAST + 1e-12)
