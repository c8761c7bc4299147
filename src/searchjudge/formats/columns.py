"""Which column of a table plays which role, going by its header."""

import re
from collections.abc import Sequence

from searchjudge.errors import InputError, listed, quoted, suggestion
from searchjudge.formats.options import Reading, pairs

_QUERY_TEXT = "query question querytext searchquery querystring searchterm searchterms userinput queries"
_URL = "url link uri href address resulturl resultlink pageurl weblink webaddress hyperlink urls links"

# For each role, tiers of headers. An earlier tier wins; two headers from one tier are ambiguous.
_HEADERS = {
    "query": [
        "queryid qid topicid questionid queryno querynumber topicno topicnumber",
        _QUERY_TEXT,
        "topic keyword keywords search term q userid user",
    ],
    "doc": [
        "docno",  # PyTerrier's docid, beside it, is an internal number
        "docid documentid corpusid passageid pid did productid itemid articleid pageid",
        _URL,
        "chunkid sku asin",
        "doc document result resultid item product page webpage website site hit results docs documents",
        "id",
        "title",
    ],
    "run": ["engine searchengine searchtool enginename system systemname run runname runid runtag ranker retriever"],
    "rank": ["rank position pos resultrank resultposition", "ranking resultno resultnumber order place"],
    "score": ["score similarity sim retrievalscore", "prediction"],
    "distance": ["distance dist"],
    "grade": [
        "grade relevant isrelevant relevance relevancy rel rating finalrating judgment judgement relevancegrade "
        "relevancelabel relevancejudgment relevancejudgement relevantyn",
        "label mark relevancescore qrel",
    ],
    "assessor": ["assessor judge rater annotator judgedby useremail"],
    "subtopic": ["subtopic subtopicid", "iteration iter"],
    "query_text": ["querytext", _QUERY_TEXT],
    "need": ["need informationneed", "narrative"],
    "title": ["title doctitle", "name"],
    "text": ["text doctext", "body contents content passage", "snippet abstract description"],
    "url": [_URL],
    "note": ["note notes comment comments explanation"],
    "model": ["labelledby"],
    "ruling": ["ruling"],
}
# A table with one row for each query holds its documents as lists.
_LIST_HEADERS = {
    "query": [_HEADERS["query"][0], "id", *_HEADERS["query"][1:]],
    "retrieved": [
        "retrieved retrievedids retrieveddocs retrieveddocids retrieveddocuments retrievedchunks retrievedchunkids "
        "retrievedcontextids resultids rankedids predictedids",
        "results ranking hits predictions contextids topk",
    ],
    "gold": [
        "gold goldid goldids golddocs golddocid golddocids golddocuments goldchunkids relevantids relevantdocs "
        "relevantdocids relevantdocuments expectedids expecteddocids referencecontextids groundtruthids positiveids",
        "relevant expected positives qrels relevantdoc relevantid golddoc",
        "groundtruth",
    ],
    "ids": ["docids documentids ids chunkids", "docs documents docid docno"],
    "grade": ["grades labels ratings relevances relevance"],
    "run": _HEADERS["run"],
    "query_text": _HEADERS["query_text"],
}
ROLES = (*_HEADERS, "retrieved", "gold", "ids")
_SYNONYMS = {"engine": "run", "relevant": "grade", "query_id": "query", "doc_id": "doc", "link": "url"}
_KNOWN = {name for tiers in (*_HEADERS.values(), *_LIST_HEADERS.values()) for name in " ".join(tiers).split()}
_REMARK_OR_MARK = re.compile(r"(?<=\w)\s*[(\[].*|[\W_]", re.DOTALL)
_ID_HEADERS = " ".join(_HEADERS["doc"][:2]).split()
_MAYBE_RUN = "model method variant version config pipeline experiment algorithm approach provider source tag name tool"
ABSENT = "-"


def plain(header: object) -> str:
    """A header without letter case, punctuation or a remark in brackets."""
    text = str(header).casefold().replace("#", "no")
    return text if text.isalnum() else _REMARK_OR_MARK.sub("", text[:200]) or text.strip()


def is_url(header: str) -> bool:
    return plain(header) in _URL.split()


def is_known(header: str) -> bool:
    return plain(header) in _KNOWN


def is_id(header: str) -> bool:
    return plain(header) in _ID_HEADERS


def may_name_runs(header: str) -> bool:
    return plain(header) in _MAYBE_RUN.split()


def names_queries(header: str) -> bool:
    return plain(header) in " ".join(_HEADERS["query"][:2]).split()


def given_columns(reading: Reading) -> list[tuple[str, str]]:
    """The user's --columns as (role, header or number). Either side may name the role."""
    given = []
    for left, right in pairs(reading.columns, "--columns", "query=Topic,doc=Page"):
        role, other = (_SYNONYMS.get(each.lower(), each.lower()) for each in (left, right))
        if role not in ROLES and other not in ROLES:
            raise InputError(
                f"--columns: there is no role {quoted(left)}.{suggestion(left, ROLES)} Roles: {', '.join(ROLES)}."
            )
        given.append((role, right) if role in ROLES else (other, left))
    return given


def said_absent(role: str, reading: Reading) -> bool:
    return (role, ABSENT) in given_columns(reading)


def roles_of(
    headers: Sequence[str],
    reading: Reading,
    where: str | None = None,
    lists: Sequence[str] = (),
    marks: Sequence[str] = (),
) -> dict[str, int]:
    """The column of each role. With `where`, an ambiguous header is an error there.

    `lists` are the headers whose cells are stored as lists, and `marks` those whose cells all look like grades.
    """
    names = [plain(header) for header in headers]
    given = {role: names.index(plain(header)) for role, header in given_columns(reading) if plain(header) in names}
    absent = {role for role, header in given_columns(reading) if header == ABSENT}
    if "url" in given and "doc" not in given and not set(names) & set(_ID_HEADERS):
        given["doc"] = given["url"]

    def assign(known: dict[str, list[str]], strict: bool) -> dict[str, int]:
        roles = dict(given)
        for role, tiers in known.items():
            for tier in tiers if role not in roles and role not in absent else ():
                found = [at for at, name in enumerate(names) if name in tier.split() and at not in roles.values()]
                if len(found) > 1 and strict and where and role in ("query", "doc", "run", "rank", "score", "grade"):
                    raise InputError(
                        f"{where}: the columns {listed(headers[at] for at in found)} could each be the {role}. "
                        f"Choose one, as in --columns {role}={headers[found[0]]}."
                    )
                if found:
                    roles[role] = found[0]
                    break
        return roles

    by_row, by_query = assign(_HEADERS, False), assign(_LIST_HEADERS, False)
    held = [headers[by_query[role]] for role in ("retrieved", "gold", "ids") if role in by_query]
    one_doc = "doc" in given or "rank" in by_row or not set(names).isdisjoint(" ".join(_HEADERS["doc"][:4]).split())
    if "doc" in by_row and names[by_row["doc"]] in ("results", "docs", "documents"):  # one of them, or a list?
        graded = "grade" in by_row and (names[by_row["grade"]] != "relevant" or headers[by_row["grade"]] in marks)
        one_doc = one_doc or graded or "score" in by_row
    named = "retrieved" in by_query or [name for name in held if plain(name) != "relevant"]
    as_lists = set(held) & set(lists) or {"retrieved", "gold"} & set(given) or (named and not one_doc)
    if where:
        reading.matched_columns.update(header for _, header in given_columns(reading) if plain(header) in names)
    if "q0" in names and "tag" in names:
        given.setdefault("run", names.index("tag"))
    roles = assign(_LIST_HEADERS if as_lists else _HEADERS, True)
    if (
        "grade" in roles
        and names[roles["grade"]] == "relevancescore"
        and not {"rank", "score"} & set(roles)
        and "grade" not in given
    ):
        roles["score"] = roles.pop("grade")  # as a score, it serves for a run and for judgments alike
    return roles


def is_header(cells: Sequence[str], reading: Reading) -> bool:
    """Whether a row names a column of documents and at least one other role."""
    if not reading.columns and not any(map(is_known, cells)):
        return False
    roles = roles_of(cells, reading)
    return len(set(roles.values())) >= 2 and bool({"doc", "retrieved", "gold", "ids"} & set(roles))


def check_all_matched(reading: Reading) -> None:
    for role, header in given_columns(reading):
        if header != ABSENT and header not in reading.matched_columns:
            raise InputError(f"--columns: no input has a column {quoted(header)} for the {role}. Check its spelling.")
