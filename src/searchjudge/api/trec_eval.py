"""What would trec_eval print?"""

from collections.abc import Sequence
from typing import get_args

from searchjudge.api.calls import public
from searchjudge.api.keywords import Input
from searchjudge.api.shown import Summary
from searchjudge.choices import TrecVersion
from searchjudge.errors import InputError, one_of, remedy
from searchjudge.evaluation.trec_eval import Flags, printout, requested_measures
from searchjudge.formats.options import Options, Pairs, Reading
from searchjudge.formats.record_runs import RecordRun
from searchjudge.inputs.loading import load


class Printed(Summary):
    """What trec_eval would print, as `text`. The notes are what it would have kept quiet about.

    >>> sj.trec_eval({"q": ["a"]}, {"q": ["a"]}, ["num_q"]).text.split()
    ['num_q', 'all', '1']
    """

    @property
    def text(self) -> str:
        """The output, byte for byte."""
        return self.message

    def __repr__(self) -> str:
        return self.message


@public
def trec_eval(
    judgments: Input,
    run: Input,
    measures: Sequence[str] = (),
    *,
    per_query: bool = False,
    complete: bool = False,
    summary: bool = True,
    level: int = 1,
    depth: int | None = None,
    judged_only: bool = False,
    collection_size: int = 0,
    version: TrecVersion = 10,
    encoding: Pairs | None = None,
) -> Printed:
    """trec_eval's output, byte for byte.

    judgments, run: as for `evaluate`, with one run.
    measures, per_query, complete, level, depth, judged_only, collection_size: its flags -m, -q, -c, -l, -M, -J and -N.
    summary: False for its -n.
    version: the one to follow, 9.0.8 or 10.
    encoding: that of text which is not UTF-8.

    >>> sj.trec_eval({"q": ["b"]}, {"q": ["a", "b"]}, ["map"]).text.split()
    ['map', 'all', '0.5000']
    """
    one_of("version", str(version), map(str, get_args(TrecVersion)))
    requested = requested_measures([measures] if isinstance(measures, str) else measures, version)
    inputs = load(
        judgments,
        run,
        Reading(Options(encoding=encoding, single_precision=version == 9, scores_decide=True)),
        over=None,
    )
    loaded, *others = inputs.runs
    if others:
        advice = remedy("For several", command="evaluate", judgments=None, run=None)
        raise InputError(f"trec_eval takes one run, but there are {len(inputs.runs)}.", advice)
    flags = Flags(
        per_query=per_query,
        complete=complete,
        summary=summary,
        level=level,
        depth=depth,
        judged_only=judged_only,
        collection_size=collection_size,
        version=version,
    )
    tag = loaded.last_tag() if "runid" in requested and isinstance(loaded, RecordRun) else loaded.name
    text, notes = printout(inputs.judgments, loaded, tag, requested, flags)
    return Printed(text, {"text": text}, notes=notes)
