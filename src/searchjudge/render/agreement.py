"""How far assessors agree, and whether that changes the winner."""

from searchjudge.errors import counted, listed
from searchjudge.render.views import Part, View, percent, shown
from searchjudge.results.judging import Agreement, Survival


def parts(result: Agreement, digits: int) -> list[Part]:
    alpha = "undefined, since every grade is the same," if result.alpha is None else shown(result.alpha, digits)
    pairs = [
        [each.a, each.b, f"{each.items:,}", percent(each.same)]
        + [shown(value, digits) for value in (each.kappa, each.quadratic_kappa, each.binary_kappa, each.overlap)]
        for each in result.pairs
    ]
    grades = [f"{grade:g}" for grade in result.grades]
    sides = " \\ ".join(result.assessors) if len(result.assessors) == 2 else "one \\ the other"
    views: list[Part] = [
        f"Krippendorff's alpha ({result.level}) is {alpha} for {counted(len(result.assessors), 'assessor')} "
        f"({listed(result.assessors, 8)}) on {counted(result.items, 'pair')} graded more than once. "
        "1 is full agreement, and 0 is chance.",
        View(
            "Each two assessors",
            ["a", "b", "items", "same", "kappa", "quadratic", "binary", "overlap"],
            pairs,
            2,
            f"Cohen's kappa on the grades, with quadratic weights, and on relevant ({result.rel:g} or more) or not. "
            "Overlap is relevant to both over relevant to either.",
        ),
        View(
            "Confusion",
            [sides, *grades],
            [[grade, *map("{:,}".format, row)] for grade, row in zip(grades, result.confusion, strict=True)],
        ),
    ]
    if result.disputed:
        rows = [
            [each.query, each.doc, ", ".join(f"{name} {grade:g}" for name, grade in each.grades.items())]
            for each in result.disputed
        ]
        views.append(View("Most disputed", ["query", "document", "grades"], rows, 3))
    if result.survival is None:
        return views
    orders = [
        [each.a, each.b, f"{each.queries:,}", shown(each.tau, digits), shown(each.tau_ap, digits)]
        for each in result.orders
    ]
    caption = (
        f"Kendall's tau between the orders by {result.survival.measure}. In tau-AP, the top of b's order counts most."
    )
    return [
        *views,
        View("Do they order the runs alike?", ["a", "b", "queries", "tau", "tau-AP"], orders, 2, caption),
        _survival(result.survival),
    ]


def _survival(each: Survival) -> View:
    rows = [
        [name, shown(mean, 4), percent(each.wins[name])]
        for at, (name, mean) in enumerate(each.means.items())
        if at < 5 or each.wins[name]
    ]
    caption = (
        f"{each.winner} stays the winner in {percent(each.wins[each.winner])} of {each.draws:,} draws of one assessor "
        f"for each query. The drawn orders agree with the merged one at a Kendall's tau of {shown(each.tau, 2)}."
    )
    return View("Does the winner survive?", ["run", each.measure, "wins"], rows, caption=caption)
