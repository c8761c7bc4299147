"""A gate's decision, in plain words and a table."""

from searchjudge.errors import Voice, counted
from searchjudge.render.evidence import largest_changes
from searchjudge.render.views import Part, View, shown, span
from searchjudge.results.verdicts import Gate
from searchjudge.statistics.paired import FEWEST
from searchjudge.statistics.verdicts import FAIL, INCONCLUSIVE, NEEDS_JUDGING, PASS


def parts(gate: Gate, digits: int, voice: Voice) -> list[Part]:
    baseline, candidate = gate.evidence.names
    worst = next(each for each in gate.checks if each.status == gate.status)
    where = f"on {worst.measure}" + ("" if worst.group is None else f" in the group {worst.group}")
    advice = (
        f"That takes at least {FEWEST} queries."
        if worst.queries < FEWEST
        else "Judge more queries, or widen the margin."
    )
    headline = {
        PASS: f"PASS: {candidate} is no more than {gate.margin:g} below {baseline}.",
        FAIL: f"FAIL: {candidate} is more than {gate.margin:g} below {baseline} {where}.",
        NEEDS_JUDGING: f"NEEDS JUDGING: unjudged results could change the decision {where}. "
        f"Judge the pairs that {voice.name('todo')} writes.",
        INCONCLUSIVE: f"INCONCLUSIVE: with {counted(worst.queries, 'query')}, a drop of more than {gate.margin:g} "
        f"{where} can be neither shown nor ruled out. {advice}",
    }[gate.status]
    rows = [
        [
            each.measure,
            "all" if each.group is None else each.group,
            str(each.queries),
            shown(each.difference, digits, sign=True),
            span(each.limits, digits),
            span(each.bounds, digits),
            each.status,
        ]
        for each in gate.checks
    ]
    caption = (
        f"One-sided {100 * (1 - gate.alpha):g}% limits from a paired t-test on {candidate} minus {baseline}. A check "
        f"passes if its lower limit is above -{gate.margin:g}. Bounds are what judging could make of the difference."
    )
    table = View(
        "", ["measure", "group", "queries", "difference", "limits", "bounds", "status"], rows, 2, caption, [-1]
    )
    return [headline, table, *largest_changes(gate.evidence, baseline, candidate, worst.measure, 3, digits)]
