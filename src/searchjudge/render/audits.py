"""Whether judgments are fair to a run that was not pooled."""

from searchjudge.render.views import Part, View, percent, shown
from searchjudge.results.judging import Audit


def parts(audit: Audit, digits: int) -> list[Part]:
    owners = ["run", "team"] if (audit.runs["run"] != audit.runs["team"]).any() else ["run"]
    rows = []
    for row in audit.runs.sort("place", maintain_order=True).iter_rows(named=True):
        cells = [
            *(row[who] for who in owners),
            percent(row["judged_at_depth"]),
            shown(row["score"], digits),
            str(row["place"]),
        ]
        for who in owners:
            cells += [
                str(row[f"only_{who}_found"]),
                shown(row[f"score_without_{who}"] - row["score"], digits, sign=True),
                str(row[f"place_without_{who}"]),
            ]
        rows.append(cells)
    headers = [
        *owners,
        f"judged@{audit.depth}",
        audit.measure,
        "place",
        *(each for who in owners for each in (f"only {who}", f"without {who}", "place")),
    ]
    caption = (
        f'"Only" counts the relevant documents that no other had in its top {audit.depth}. "Without" is the change '
        "in score, and then the place, once the judgments that no other brought are left out."
    )
    bands = [
        [
            f"{first}-{last}" if last > first else str(first),
            f"{pairs:,}",
            f"{judged:,}",
            f"{relevant:,}",
            percent(relevant / judged) if judged else "-",
        ]
        for first, last, pairs, judged, relevant in audit.bands.iter_rows()
    ]
    yields = View(
        "Yield by depth",
        ["best rank", "new pairs", "judged", "relevant", "yield"],
        bands,
        caption="A yield that is still high at the bottom means that more relevant documents lie deeper.",
    )
    return [View("", headers, rows, len(owners), caption), yields, audit.statement]
