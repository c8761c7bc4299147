"""Whether judging can stop, in one sentence and then in figures."""

from searchjudge.errors import Voice, counted
from searchjudge.render.views import Part, View, percent, shown, span
from searchjudge.results.judging import STEADY_TAU, Settled, Waiting
from searchjudge.statistics.verdicts import NEEDS_JUDGING


def parts(result: Settled, digits: int, voice: Voice) -> list[Part]:
    if result.waiting is None:
        return [sentence(result, ""), *evidence(result, digits)]
    more = voice.call("pool", {"runs": None, "output": result.waiting.study, "strategy": "adaptive", "budget": 100})
    made = f"{result.waiting.done:,} of {result.waiting.required:,} judgments are made."
    return [sentence(result, f"with {more}"), made, *evidence(result, digits)]


def sentence(result: Settled, how_to_add: str) -> str:
    """Which run leads, whether to stop, what still waits, and how to add budget."""
    left = "" if result.waiting is None else _left(result.waiting)
    if result.chance is None:
        return f"There is no order of runs to settle yet{f', with {left}' if left else ''}."
    first, *level = result.leaders
    leader = f"{first} is level with {', '.join(level[:3])}" if level else f"{first} leads"
    if result.is_settled:
        despite = f", even with {left}" if left else ""
        return f"{leader} on {result.measure}, and you can stop: the order is settled{despite}."
    reason = "rulings or further grades could change the order" if result.swappable else "the order is not settled"
    if left:
        reason += f", with {left}"
    elif result.waiting:
        reason += f" and nothing waits, so add budget {how_to_add}"
    return f"{leader} on {result.measure}, but do not stop yet: {reason}."


def _left(waiting: Waiting) -> str:
    counts = (
        (waiting.disputes, "dispute", "to rule on"),
        (waiting.required - waiting.done, "judgment", "to make"),
        (waiting.unclear, "pair", "marked Can't tell"),
    )
    jobs = [f"{counted(count, noun)} {state}" for count, noun, state in counts if count]
    return " and ".join(filter(None, [", ".join(jobs[:-1]), *jobs[-1:]]))


def evidence(result: Settled, digits: int) -> list[Part]:
    if not result.standings:
        return []
    rows = []
    for each, following in zip(result.standings, [*result.standings[1:], None], strict=True):
        above = "" if following is None else "open" if [each.run, following.run] in result.swappable else "level"
        above = above if each.above_next is None else percent(each.above_next)
        rows.append([each.run, shown(each.estimate, digits), span((each.low, each.high), digits, sign=False), above])
    caption = "The figures take the grades as they stand." if result.swappable else ""
    table = View("", ["run", f"estimated {result.measure}", "95% interval", "chance above the next"], rows, 1, caption)
    return [table, *_on_order(result), *_on_verdicts(result)]


def _on_order(result: Settled) -> list[str]:
    said = []
    if result.swappable:
        (ahead, behind), *others = result.swappable
        more = f", and swap {counted(len(others), 'other pair')} of runs" if others else ""
        said.append(f"Rulings on the disputes, or the grades still due, could put {behind} above {ahead}{more}.")
    elif result.chance is not None:
        said.append(
            "The order of the runs would agree with that of full judging at a Kendall's tau of about "
            f"{shown(result.expected_tau, 2)}, with a {percent(result.chance)} chance of {STEADY_TAU} or more."
        )
    if result.unstarted:
        said.append(f"Nothing is judged yet for {counted(result.unstarted, 'query')}.")
    return said


def _on_verdicts(result: Settled) -> list[str]:
    if len(result.verdicts) > 6:
        final = sum(each.verdict != NEEDS_JUDGING for each in result.verdicts)
        return [
            f"Of the {len(result.verdicts):,} verdicts between two runs, {len(result.verdicts) - final:,} can "
            f"still change."
        ]
    said = []
    for each in result.verdicts:
        final_state = f'is "{each.verdict}", and can no longer change on the judged queries'
        state = "can still change" if each.verdict == NEEDS_JUDGING else final_state
        said.append(f"The verdict on {each.candidate} against {each.baseline} {state}.")
    return said
