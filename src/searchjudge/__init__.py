"""Is this search any good, and is that one better?

Each name is imported when first used, so that scoring loads no plotting or web code, and `--help` loads nothing heavy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from searchjudge.api.agreeing import agreement
    from searchjudge.api.auditing import audit
    from searchjudge.api.collecting import collect
    from searchjudge.api.comparing import compare
    from searchjudge.api.converting import convert
    from searchjudge.api.estimating import settled
    from searchjudge.api.explaining import explain, overlap
    from searchjudge.api.gating import assert_no_regression, gate
    from searchjudge.api.inputs import read_judgments, read_runs
    from searchjudge.api.judging import pool
    from searchjudge.api.labelling import label
    from searchjudge.api.reporting import report
    from searchjudge.api.scoring import Evaluator, curve, evaluate, score, table
    from searchjudge.api.trec_eval import trec_eval
    from searchjudge.data.arrays import ratio
    from searchjudge.errors import InputError
    from searchjudge.measures.registry import Cutoff, measure
    from searchjudge.ranking.hits import Hits, Ranked
    from searchjudge.study.store import Study
    from searchjudge.web.server import judge

_HOMES = {
    "api.agreeing": "agreement",
    "api.auditing": "audit",
    "api.collecting": "collect",
    "api.comparing": "compare",
    "api.gating": "assert_no_regression gate",
    "api.converting": "convert",
    "api.estimating": "settled",
    "api.explaining": "explain overlap",
    "api.inputs": "read_judgments read_runs",
    "api.judging": "pool",
    "api.labelling": "label",
    "api.reporting": "report",
    "api.scoring": "Evaluator curve evaluate score table",
    "api.trec_eval": "trec_eval",
    "data.arrays": "ratio",
    "errors": "InputError",
    "measures.registry": "Cutoff measure",
    "ranking.hits": "Hits Ranked",
    "study.store": "Study",
    "web.server": "judge",
}
__all__ = [
    "Cutoff",
    "Evaluator",
    "Hits",
    "InputError",
    "Ranked",
    "Study",
    "agreement",
    "assert_no_regression",
    "audit",
    "collect",
    "compare",
    "convert",
    "curve",
    "evaluate",
    "explain",
    "gate",
    "judge",
    "label",
    "measure",
    "overlap",
    "pool",
    "ratio",
    "read_judgments",
    "read_runs",
    "report",
    "score",
    "settled",
    "table",
    "trec_eval",
]


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names.split():
            globals()[name] = value = getattr(import_module(f"searchjudge.{module}"), name)
            return value
    if name == "__version__":
        return import_module("importlib.metadata").version("searchjudge")
    raise AttributeError(f"module 'searchjudge' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
