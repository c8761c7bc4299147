"""The answer in words that need no statistics: which is better, how sure that is, and what is unjudged."""

from collections import Counter
from dataclasses import replace

from searchjudge.errors import counted
from searchjudge.render.evidence import sureness
from searchjudge.render.views import percent, shown, span
from searchjudge.results.report import Overview
from searchjudge.statistics.paired import FEWEST
from searchjudge.statistics.verdicts import BETTER, NEEDS_JUDGING, UNCLEAR, WORSE, Verdict

_IS = {BETTER: "is better", WORSE: "is worse", UNCLEAR: "shows no clear difference", NEEDS_JUDGING: "needs judging"}


def sentences(overview: Overview, digits: int) -> list[str]:
    """The first is the headline."""
    if not overview.is_judged:
        return ["Nothing is judged yet.", "Scores appear with the first grade."]
    if not overview.verdicts:
        score = shown(overview.means[overview.measure][0], digits)
        headline = (
            f"{overview.baseline} scores {score} on {overview.measure}, over {counted(overview.queries, 'query')}."
        )
        return [headline, *_on_unjudged(overview)]
    main = min(overview.verdicts, key=lambda each: (each.verdict != BETTER, each.verdict != NEEDS_JUDGING))
    others = [each for each in overview.verdicts if each is not main]
    return [
        _headline(overview, main),
        _evidence(overview, main, digits) + (f" {_on_others(overview, others)}" if others else ""),
        *_on_unjudged(overview),
    ]


def _headline(overview: Overview, main: Verdict) -> str:
    new, old, count = main.candidate, main.baseline, len(overview.names)
    if main.verdict == BETTER:
        is_first = count > 2 and overview.places[overview.names.index(new)] == 1
        so_far = " so far" if overview.waits_for_grades else ""
        return f"{new} is better than {old}{f', and scores highest of the {count} runs{so_far}' if is_first else ''}."
    if main.verdict == NEEDS_JUDGING or (overview.waits_for_grades and overview.queries < FEWEST):
        return f"It is too early to say whether {new} is better than {old}."
    if count == 2:
        return (
            f"{new} is worse than {old}." if main.verdict == WORSE else f"No clear difference between {new} and {old}."
        )
    if all(each.verdict == WORSE for each in overview.verdicts):
        return f"{old} is better than each of the other {count - 1} runs."
    return f"No run is clearly better than {old}."


def _turned(each: Verdict) -> Verdict:
    """Told from the side of the run that is ahead."""
    low, high = each.interval
    turned = replace(each, baseline=each.candidate, candidate=each.baseline, interval=(-high, -low))
    return replace(turned, wins=each.losses, losses=each.wins)


def _evidence(overview: Overview, each: Verdict, digits: int) -> str:
    each = (
        _turned(each)
        if each.difference < 0 and (each.verdict == UNCLEAR or (each.verdict == WORSE and overview.verdicts[1:]))
        else each
    )
    means, names = overview.means[each.measure], overview.names
    new, old = (shown(means[names.index(name)], digits) for name in (each.candidate, each.baseline))
    about = "an estimated " if overview.unjudged_are == "estimated" else ""
    scores = f"scores {about}{new} on {each.measure}, against {old} for {each.baseline}"
    if each.verdict == NEEDS_JUDGING:
        return (
            f"So far {each.candidate} {scores}, but it needs judging: the grades that are missing could make the "
            f"difference anything from {span(each.bounds, digits)}."
        )
    said = (
        f"{each.candidate} {scores}. Of {counted(overview.queries, 'query')} it wins {each.wins:,} and loses "
        f"{each.losses:,}"
    )
    sure = f"{100 * (1 - overview.alpha):g}% confident"
    if each.verdict != UNCLEAR:
        said += f", and we can be {sure} that on queries like these the difference is {span(each.interval, digits)}."
    elif not each.wins + each.losses:
        said += "."
    elif each.wins + each.losses < FEWEST:
        said += f", which is too few to rule out luck: that takes at least {FEWEST} that differ."
    else:
        said += f". That could be luck: we can only be {sure} that the difference is {span(each.interval, digits)}."
        if each.p < overview.alpha:
            said += f" Among {len(overview.verdicts)} comparisons, one this large can come by chance."
        elif each.queries_needed and overview.queries < each.queries_needed < 100_000:
            said += f" It would take about {each.queries_needed:,} queries to tell."
    return said + (sureness(each.certainty) if overview.unjudged_are == "estimated" else "")


def _on_others(overview: Overview, others: list[Verdict]) -> str:
    if len(others) < 3:
        return (
            f"Against {overview.baseline}, {' and '.join(f'{each.candidate} {_IS[each.verdict]}' for each in others)}."
        )
    tally = Counter(each.verdict for each in overview.verdicts).most_common()
    return f"In all, against {overview.baseline}: {', '.join(f'{count} {verdict}' for verdict, count in tally)}."


def _on_unjudged(overview: Overview) -> list[str]:
    if overview.unjudged_are == "none":
        return []
    if not overview.unjudged.any():
        return [f"Every result in the top {overview.depth} is judged."]
    if overview.unjudged_are == "irrelevant":
        return ["Results that the judgments do not list count as irrelevant."]
    said = f"{most_unjudged(overview)}."
    if overview.unjudged_are == "estimated":
        return [f"{said} Those are estimated from a sample."]
    if overview.verdicts and not overview.needs_judging and overview.queries >= FEWEST:
        return [f"{said} No grades for those could change the verdict."]
    return [f"{said} An unjudged result scores nothing, which holds its run back."]


def most_unjudged(overview: Overview) -> str:
    shares = overview.unjudged / overview.results.clip(1)
    worst, others = int(shares.argmax()), int((shares > 0).sum()) - 1
    count = counted(int(overview.results[worst]), "result")
    said = (
        f"{overview.names[worst]} has no grade for {overview.unjudged[worst]:,} of its {count} in the top "
        f"{overview.depth} ({percent(shares[worst])})"
    )
    return f"{said}. Some results of {counted(others, 'other run')} have none either" if others else said
