"""The measures: arrays in, numbers out."""

from dataclasses import fields, replace
from typing import Any

from nlc.measures.base import Measure
from nlc.measures.copula import Copula
from nlc.measures.distance import Distance
from nlc.measures.kendall import Kendall
from nlc.measures.kernel import Kernel
from nlc.measures.local import Local
from nlc.measures.mi import MutualInformation
from nlc.measures.omnibus import Omnibus
from nlc.measures.pearson import Pearson, Spearman
from nlc.measures.turn import Turn
from nlc.measures.xi import Xi
from nlc.messages import require_choice

MEASURES: dict[str, Measure] = {
    "local": Local(),
    "kernel": Kernel(),
    "pearson": Pearson(),
    "spearman": Spearman(),
    "kendall": Kendall(),
    "distance": Distance(),
    "mi": MutualInformation(),
    "copula": Copula(),
    "xi": Xi(),
    "omnibus": Omnibus(),
    "turn": Turn(),
}


def get_measure(method: str | Measure, options: dict[str, Any]) -> Measure:
    """Look a measure up by name and set its options."""
    if not isinstance(method, Measure):
        require_choice("method", method, *MEASURES)
    measure = method if isinstance(method, Measure) else MEASURES[method]
    known = [field.name for field in fields(measure) if not field.name.startswith("_")]
    for name in options:
        if name not in known:
            offer = f"its options are {', '.join(known)}" if known else "it takes none"
            raise TypeError(f"{name!r} is not an option of method {method!r}: {offer}")
    return replace(measure, **options)
