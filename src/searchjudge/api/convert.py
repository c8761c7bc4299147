"""The same data in another format, into and out of a study too."""

import os
from typing import Unpack, get_args

from searchjudge.api.calls import public
from searchjudge.api.keywords import Input, JudgmentOptions
from searchjudge.api.shown import Summary
from searchjudge.choices import Contents, FileFormat
from searchjudge.disk import FilePath
from searchjudge.errors import InputError, counted, one_of
from searchjudge.formats.files import is_study_name
from searchjudge.formats.options import Options, Reading
from searchjudge.formats.write import format_of, write, write_table
from searchjudge.inputs.converting import evidence_table, judgment_rows, run_rows, what_it_holds
from searchjudge.inputs.outputs import guard


@public
def convert(
    source: Input,
    output: FilePath,
    *,
    kind: Contents | None = None,
    to: FileFormat | None = None,
    run: str | None = None,
    each: bool = False,
    force: bool = False,
    **options: Unpack[JudgmentOptions],
) -> Summary:
    """Write a run or judgments in another format, or add grades to a study.

    source: the input.
    output: the file, whose ending gives the format. One that ends in .db is a study.
    kind: which to take, where the input could be either or holds both.
    to: the format, if not the one that the name implies.
    run: only the run of this name.
    each: from a study, every assessor's answers instead of the merged grades.
    force: overwrite the output.
    options: see `JudgmentOptions`. Into a study, `assessor` names who gave the grades.

    >>> sj.convert("examples/two-engines.csv", "google.run", kind="run", run="Google").message
    'Wrote 20 results to google.run.'
    """
    reading = Reading(Options(keeps_rows=True, **options))
    if is_study_name(output):
        return _into_study(source, output, reading.options)
    guard(output, [source], reading.options, force=force)
    if kind != "run" and (passages := evidence_table(source, reading, is_asked=kind is not None)) is not None:
        if format_of(output, to) in ("trec", "json") or to not in (None, format_of(output)):
            raise InputError(
                f"{output} cannot hold offsets, quotes or pages. End its name in .csv or .jsonl.", kind="output"
            )
        write_table(passages, output)
        message = f"Wrote {counted(len(passages), 'passage')} to {output}."
        return Summary(message, {"output": os.fspath(output), "rows": len(passages), "kind": "evidence"})
    both_fit = format_of(output, to) not in ("trec", "json")
    holds = one_of("kind", kind, get_args(Contents)) if kind else what_it_holds(source, reading, both_fit=both_fit)
    if holds == "judgments":
        rows, notes = judgment_rows(source, reading, each=each)
    else:
        rows, notes = run_rows(source, reading, run, marked=holds == "both")
    reading.check_columns()
    notes += write(rows, output, to, links=any("links" in table.spelling for table, _ in reading.tables.values()))
    count = rows["doc"].count()
    message = f"Wrote {counted(count, 'judgment' if holds == 'judgments' else 'result')} to {output}."
    return Summary(
        message, {"output": os.fspath(output), "rows": count, "kind": holds}, notes=list(dict.fromkeys(notes))
    )


def _into_study(source: Input, output: FilePath, options: Options) -> Summary:
    from searchjudge.judging.importing import import_grades

    done = import_grades(source, output, options)
    message = f"Added {counted(done.added, 'grade')} to {'the new study ' if done.is_new else ''}{output}."
    if done.known:
        message += f" It had {done.known:,} already."
    return Summary(
        message, {"output": os.fspath(output), "added": done.added, "unmatched": done.unmatched}, notes=done.notes
    )
