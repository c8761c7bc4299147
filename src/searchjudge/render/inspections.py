"""Files, each with its problems."""

from searchjudge.errors import Voice, counted
from searchjudge.render.views import Part, View
from searchjudge.results.inspection import Inspection


def parts(inspection: Inspection, voice: Voice) -> list[Part]:
    files = inspection.files
    troubled = sum(bool(each.problems) for each in files)
    rows = [
        [
            each.file,
            each.kind or "-",
            each.format or "-",
            *("-" if count is None else f"{count:,}" for count in (each.rows, each.queries, len(each.problems))),
        ]
        for each in files
    ]
    shown: list[Part] = [
        f"Found problems in {troubled:,} of {counted(len(files), 'file')}."
        if troubled
        else f"Found no problem in {counted(len(files), 'file')}.",
        View("", ["file", "holds", "format", "rows", "queries", "problems"], rows, left=3),
    ]
    for each in files:
        lines = [f"Problem: {problem.message.worded(voice)}" for problem in each.problems]
        if len(files) <= 10:
            read = ", ".join(f"{role}={header}" for role, header in each.columns.items())
            lines += [f"Columns of {each.file}: {read}."] if read else []
            lines += [f"Runs in {each.file}: {', '.join(each.runs)}."] if each.runs[1:] else []
            lines += [f"Note: {note.message.worded(voice)}" for note in each.notes]
        shown += lines
    return shown
