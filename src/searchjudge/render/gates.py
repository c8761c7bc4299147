"""A gate's decision, in plain words and a table."""

from searchjudge.errors import Voice, counted, listed
from searchjudge.render.evidence import changed_documents, largest_changes, sureness, what_to_judge
from searchjudge.render.views import Part, View, shown, span
from searchjudge.results.verdicts import Gate, Rule
from searchjudge.statistics.gates import FAIL, PASS, Check
from searchjudge.statistics.paired import FEWEST
from searchjudge.statistics.verdicts import NEEDS_JUDGING


def parts(gate: Gate, digits: int, voice: Voice) -> list[Part]:
    baseline, candidate = gate.evidence.names
    worst = next((each for each in gate.checks if each.status == gate.status), None)
    if worst is None:
        headline = _on_rule(gate, next(each for each in gate.rules if each.status == gate.status), voice)
    else:
        headline = _on_check(gate, worst, voice)
    measure = (worst or gate.checks[0]).measure
    views: list[Part] = [headline, _checks(gate, digits), *_rules(gate), *_unjudged(gate)]
    views += largest_changes(gate.evidence, baseline, candidate, measure, gate.show_changes or 3, digits)
    if gate.show_changes:
        views += map(changed_documents, gate.evidence.changes(baseline, candidate, measure, gate.show_changes))
    return views


def _on_check(gate: Gate, check: Check, voice: Voice) -> str:
    baseline, candidate = gate.evidence.names
    where = f"on {check.measure}" + ("" if check.group is None else f" in the group {check.group}")
    if check.status == PASS:
        margin = f"{check.margin:g}" if len({each.margin for each in gate.checks}) == 1 else "its margin"
        least_sure = min((each.certainty for each in gate.checks if each.certainty is not None), default=None)
        return f"PASS: {candidate} is no more than {margin} below {baseline}.{sureness(least_sure)}"
    if check.status == FAIL:
        return f"FAIL: {candidate} is more than {check.margin:g} below {baseline} {where}.{sureness(check.certainty)}"
    if check.status == NEEDS_JUDGING:
        return (
            f"NEEDS JUDGING: unjudged results could change the decision {where}. {what_to_judge(gate.evidence, voice)}"
        )
    ways = (
        [f"About {check.queries_needed - check.queries:,} more queries like these would decide it."]
        if check.queries_needed
        else []
    )
    ways += [f"It would pass with a margin of {check.margin_needed:g}."] if check.margin_needed else []
    advice = (
        f"That takes at least {FEWEST} queries." if check.queries < FEWEST else " ".join(ways) or "Judge more queries."
    )
    return (
        f"INCONCLUSIVE: with {counted(check.queries, 'query')}, a drop of more than {check.margin:g} {where} can be "
        f"neither shown nor ruled out. {advice}{sureness(check.certainty)}"
    )


def _on_rule(gate: Gate, rule: Rule, voice: Voice) -> str:
    if rule.status == NEEDS_JUDGING:
        return (
            f"NEEDS JUDGING: {listed(rule.queries)} must hold, and could have fallen. "
            f"{what_to_judge(gate.evidence, voice)}"
        )
    which = f" ({listed(rule.queries)})" if rule.queries else ""
    return f"FAIL: {rule.name}: {rule.found:,.4g}{which}, where the limit is {rule.limit:g}."


def _checks(gate: Gate, digits: int) -> View:
    baseline, candidate = gate.evidence.names
    margins = {each.measure: each.margin for each in gate.checks}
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
    least = (
        f"-{gate.margin:g}"
        if len(set(margins.values())) == 1
        else ", ".join(f"-{each:g} on {name}" for name, each in margins.items())
    )
    caption = (
        f"One-sided {100 * (1 - gate.alpha):g}% limits on {candidate} minus {baseline}"
        f"{'' if gate.evidence.weights is None else ', weighted'}. A check passes if its lower limit is above {least}. "
        "Bounds are what judging could make of the difference."
    )
    return View("", ["measure", "group", "queries", "difference", "limits", "bounds", "status"], rows, 2, caption, [-1])


def _rules(gate: Gate) -> list[Part]:
    rows = [
        [each.name, f"{each.found:,.4g}", f"{each.limit:g}", each.status, listed(each.queries)] for each in gate.rules
    ]
    return [View("", ["rule", "found", "limit", "status", "queries"], rows, words=[-2, -1])] if rows else []


def _unjudged(gate: Gate) -> list[Part]:
    """What takes no judgments to see."""
    views: list[Part] = []
    if (empty := gate.newly_empty) and not any(rule.queries == empty for rule in gate.rules):
        views.append(
            f"{gate.evidence.names[1]} newly finds nothing for {counted(len(empty), 'query')}: {listed(empty, 10)}."
        )
    if rows := [[each.query, f"{each.kept} of {each.of}"] for each in gate.most_changed]:
        views.append(View("Unjudged queries that changed most", ["query", "top ten kept"], rows))
    return views
