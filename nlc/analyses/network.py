"""Gene and transcription-factor networks, and the subnetwork that links some seed genes."""

import itertools
from collections.abc import Iterable, Mapping

import networkx as nx

from nlc.messages import listed


def regulatory_network(targets: Mapping[str, Iterable[str]], genes: Iterable[str]) -> nx.Graph:
    """Join each of ``genes`` to the factors that target it.

    Each node has a ``kind``, ``"gene"`` or ``"factor"``. A factor with the name of a gene is one
    node with it. Genes that nothing targets are left out.
    """
    graph, genes = nx.Graph(), set(genes)
    for factor, targeted in targets.items():
        graph.add_edges_from((factor, gene) for gene in sorted(genes & set(targeted) - {factor}))
    for node, details in graph.nodes.items():
        details["kind"] = "gene" if node in genes else "factor"
    return graph


def subnetwork(graph: nx.Graph, seeds: Iterable[str]) -> nx.Graph:
    """The union of all shortest paths between every two seeds, as in Chen et al. (2010).

    Nodes keep their attributes and gain ``seed``. The genes that are not seeds are the paper's
    "discovered" genes.

    Examples
    --------
    >>> graph = regulatory_network({"F": "ab", "G": "bc", "H": "cd"}, "abcd")
    >>> sorted(subnetwork(graph, ["a", "c"]))
    ['F', 'G', 'a', 'b', 'c']
    """
    seeds = list(dict.fromkeys(seeds))
    if absent := [seed for seed in seeds if seed not in graph]:
        raise ValueError(f"these seeds are not in the network: {listed(absent)}")
    found = nx.Graph()
    found.add_nodes_from(seeds)
    for first, second in itertools.combinations(seeds, 2):
        if nx.has_path(graph, first, second):
            for path in nx.all_shortest_paths(graph, first, second):
                nx.add_path(found, path)
    for node, details in found.nodes.items():
        details.update(graph.nodes[node], seed=node in seeds)
    return found
