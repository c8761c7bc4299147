"""Is this search any good, and is that one better?

Each name is imported when first used, so that scoring loads no plotting or web code, and help loads nothing heavy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from searchjudge.api.agreement import Agreement, agreement
    from searchjudge.api.audit import Audit, audit
    from searchjudge.api.collect import Collected, collect, sweep
    from searchjudge.api.compare import Comparison, compare
    from searchjudge.api.convert import convert
    from searchjudge.api.curve import Curves, curve
    from searchjudge.api.evaluate import Evaluator, Scores, evaluate
    from searchjudge.api.explain import Explanation, explain
    from searchjudge.api.fuse import fuse
    from searchjudge.api.gate import Gate, assert_no_regression, gate
    from searchjudge.api.inspect import Inspection, inspect
    from searchjudge.api.judgments import Judgments, read_judgments
    from searchjudge.api.keywords import (
        FileOptions,
        GradeOptions,
        JudgmentOptions,
        MeasureOptions,
        RaterOptions,
        ReadingOptions,
        RunOptions,
    )
    from searchjudge.api.label import label
    from searchjudge.api.logs import FromLog, clicks, sample
    from searchjudge.api.overlap import overlap
    from searchjudge.api.plan import plan
    from searchjudge.api.pool import Pooled, pool
    from searchjudge.api.report import report
    from searchjudge.api.run import Run, read_runs
    from searchjudge.api.score import ListScore, score
    from searchjudge.api.settled import Settled, settled
    from searchjudge.api.shown import Result, Summary
    from searchjudge.api.study import Study
    from searchjudge.api.suites import Suite, compare_datasets, evaluate_datasets, report_datasets
    from searchjudge.api.table import RankTable, table
    from searchjudge.api.trec_eval import Printed, trec_eval
    from searchjudge.api.tune import Tuning, tune
    from searchjudge.data.arrays import ratio
    from searchjudge.errors import InputError, Note, Place, Remedy
    from searchjudge.measures.plain import query_measure
    from searchjudge.measures.registry import Cutoff, measure
    from searchjudge.ranking.hits import Hits, Ranked
    from searchjudge.statistics.gates import Check
    from searchjudge.statistics.verdicts import Verdict
    from searchjudge.web.opening import open_workbench
    from searchjudge.web.server import Server, judge

_HOMES = {
    "api.agreement": "Agreement agreement",
    "api.audit": "Audit audit",
    "api.collect": "Collected collect sweep",
    "api.compare": "Comparison compare",
    "api.convert": "convert",
    "api.curve": "Curves curve",
    "api.evaluate": "Evaluator Scores evaluate",
    "api.explain": "Explanation explain",
    "api.fuse": "fuse",
    "api.gate": "Gate assert_no_regression gate",
    "api.inspect": "Inspection inspect",
    "api.judgments": "Judgments read_judgments",
    "api.keywords": "FileOptions GradeOptions JudgmentOptions MeasureOptions RaterOptions ReadingOptions RunOptions",
    "api.label": "label",
    "api.logs": "FromLog clicks sample",
    "api.overlap": "overlap",
    "api.plan": "plan",
    "api.pool": "Pooled pool",
    "api.report": "report",
    "api.run": "Run read_runs",
    "api.score": "ListScore score",
    "api.settled": "Settled settled",
    "api.shown": "Result Summary",
    "api.study": "Study",
    "api.suites": "Suite compare_datasets evaluate_datasets report_datasets",
    "api.table": "RankTable table",
    "api.trec_eval": "Printed trec_eval",
    "api.tune": "Tuning tune",
    "data.arrays": "ratio",
    "errors": "InputError Note Place Remedy",
    "measures.plain": "query_measure",
    "measures.registry": "Cutoff measure",
    "ranking.hits": "Hits Ranked",
    "statistics.gates": "Check",
    "statistics.verdicts": "Verdict",
    "web.opening": "open_workbench",
    "web.server": "Server judge",
}
__all__ = [
    "Agreement",
    "Audit",
    "Check",
    "Collected",
    "Comparison",
    "Curves",
    "Cutoff",
    "Evaluator",
    "Explanation",
    "FileOptions",
    "FromLog",
    "Gate",
    "GradeOptions",
    "Hits",
    "InputError",
    "Inspection",
    "JudgmentOptions",
    "Judgments",
    "ListScore",
    "MeasureOptions",
    "Note",
    "Place",
    "Pooled",
    "Printed",
    "RankTable",
    "Ranked",
    "RaterOptions",
    "ReadingOptions",
    "Remedy",
    "Result",
    "Run",
    "RunOptions",
    "Scores",
    "Server",
    "Settled",
    "Study",
    "Suite",
    "Summary",
    "Tuning",
    "Verdict",
    "agreement",
    "assert_no_regression",
    "audit",
    "clicks",
    "collect",
    "compare",
    "compare_datasets",
    "convert",
    "curve",
    "evaluate",
    "evaluate_datasets",
    "explain",
    "fuse",
    "gate",
    "inspect",
    "judge",
    "label",
    "measure",
    "open_workbench",
    "overlap",
    "plan",
    "pool",
    "query_measure",
    "ratio",
    "read_judgments",
    "read_runs",
    "report",
    "report_datasets",
    "sample",
    "score",
    "settled",
    "sweep",
    "table",
    "trec_eval",
    "tune",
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
