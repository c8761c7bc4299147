"""Every name by which a column, a key or an attribute is known.

Headers are written as `plain` leaves them. Within a list, an earlier entry wins. Where an entry holds several names,
they are of equal standing, and a table that has two of them is ambiguous.
"""

import re
from collections.abc import Mapping, Sequence

Names = Mapping[str, Sequence[str]]

QUERY_IDS = "queryid qid topicid questionid queryno querynumber topicno topicnumber"
QUERY_TEXTS = "query question querytext searchquery querystring searchterm searchterms userinput queries"
DOC_NUMBER = "docno"  # PyTerrier's docid, beside it, is an internal number
DOC_IDS = "docid documentid corpusid passageid pid did productid itemid articleid pageid"
URLS = "url link uri href address resulturl resultlink pageurl weblink webaddress hyperlink urls links"
IMAGES = "image imageurl imagelink picture pictureurl thumbnail thumbnailurl thumb photo img"
OTHER_IDS = "chunkid sku asin"
RUNS = (
    "engine searchengine searchtool enginename system systemname run runname runid runtag ranker retriever snapshotname"
)
ONE_OR_A_LIST = "results docs documents"
RETRIEVED_TEXTS, GOLD_TEXTS = "retrievedcontexts", "referencecontexts"  # as Ragas has them

# A table with a row for each result or judgment.
BY_ROW: Names = {
    "query": [QUERY_IDS, QUERY_TEXTS, "topic keyword keywords search term q userid user"],
    "doc": [
        DOC_NUMBER,
        DOC_IDS,
        URLS,
        OTHER_IDS,
        f"doc document result resultid item product page webpage website site hit {ONE_OR_A_LIST}",
        "id",
        "title",
    ],
    "run": [RUNS],
    "rank": ["rank position pos resultrank resultposition docposition", "ranking resultno resultnumber order place"],
    "score": ["score similarity sim retrievalscore", "prediction"],
    "distance": ["distance dist"],
    "grade": [
        "grade relevant isrelevant relevance relevancy rel rating finalrating judgment judgement relevancegrade "
        "relevancelabel relevancejudgment relevancejudgement relevantyn",
        "label mark relevancescore qrel escilabel rn rnr",
    ],
    "assessor": ["assessor judge rater annotator judgedby useremail"],
    "subtopic": ["subtopic subtopicid", "iteration iter"],
    "query_text": ["querytext", QUERY_TEXTS],
    "need": ["need informationneed", "narrative"],
    "title": ["title doctitle", "name"],
    "text": ["text doctext", "body contents content passage", "snippet abstract description"],
    "url": [URLS],
    "image": [IMAGES],
    "note": ["note notes comment comments explanation remark remarks"],
    "model": ["labelledby"],
    "ruling": ["ruling"],
}
# A table with a row for each query, which holds its documents as lists.
BY_QUERY: Names = {
    "query": [QUERY_IDS, "id", *BY_ROW["query"][1:]],
    "retrieved": [
        "retrieved retrievedids retrieveddocs retrieveddocids retrieveddocuments retrievedchunks retrievedchunkids "
        "retrievedcontextids resultids rankedids predictedids",
        "results ranking hits predictions contextids topk",
        RETRIEVED_TEXTS,
    ],
    "gold": [
        "gold goldid goldids golddocs golddocid golddocids golddocuments goldchunkids relevantids relevantdocs "
        "relevantdocids relevantdocuments expectedids expecteddocids referencecontextids groundtruthids positiveids",
        "relevant expected positives qrels relevantdoc relevantid golddoc",
        f"{GOLD_TEXTS} retrievalgt",
        "groundtruth",
    ],
    "ids": ["docids documentids ids chunkids", "docs documents docid docno"],
    "grade": ["grades labels ratings relevances relevance"],
    "run": [RUNS],
    "query_text": BY_ROW["query_text"],
}
# Headers that may name the engine, or anything else.
MAYBE_RUNS = "model method variant version config pipeline experiment algorithm approach provider source tag name tool"
RATER = re.compile("agent|rater|judge|assessor|annotator|reviewer|@", re.IGNORECASE)
_MODELS = "llm|gpt|chatgpt|openai|anthropic|ollama|llama|gemini|mistral|qwen|cohere|deepseek|sonnet"
MODEL_RATER = re.compile(rf"(?<![A-Za-z@.])(AI|ai(?=_)|(?i:{_MODELS}))(?![A-Za-z@])(?!\S*@)")
# Quepid's detailed export and snapshots go on with the documents' own fields, which may be called anything.
QUEPID = {"query": "querytext", "doc": "docid", "rank": "docposition", "grade": "rating", "run": "snapshotname"}
# What people call engines and queries in a caption or a name, as patterns.
ENGINE_NAMES = (
    "google bing yahoo duckduckgo ddg lycos altavista excite baidu yandex ecosia qwant startpage brave kagi mojeek "
    "naver dogpile searx pubmed scopus elasticsearch opensearch solr vespa bm25"
).split()
ENGINE_WORDS = "search engine|search tool|engine|system|run"
QUERY_WORDS = "search query|search terms?|query|question|topic"
# Other ways to name a role in the `columns` option.
ROLE_SYNONYMS = {"engine": "run", "relevant": "grade", "query_id": "query", "doc_id": "doc", "link": "url"}

# Tables that are keyed by one id, which is the first of their fields.
_QUERY_KEY = [*QUERY_IDS.split(), "id", "num", "number", "topic", "q"]
_QUERY_TEXT = "querytext query question title text searchterm keywords queries userinput".split()
QUERIES: Names = {
    "query": _QUERY_KEY,
    "query_text": _QUERY_TEXT,
    "need": "need informationneed description desc question narrative narr".split(),
}
DOCUMENTS: Names = {
    "doc": "docid docno documentid corpusid pid passageid productid id url link".split(),
    "title": "title producttitle productname headline name".split(),
    "text": (
        "text doctext body contents content passage abstract description productdescription snippet segment pagecontent"
    ).split(),
    "url": ["url", "link"],
    "image": IMAGES.split(),
}
SHOWN = ("title", "text", "url", "image")  # what people see of a document
GROUPS: Names = {"query": _QUERY_KEY + _QUERY_TEXT, "group": "group category segment language type value".split()}
WEIGHTS: Names = {"query": _QUERY_KEY + _QUERY_TEXT, "weight": "weight traffic count frequency searches value".split()}
TEAMS: Names = {"run": ["run", "runid", "engine", "system"], "group": ["group", "team"]}
CHUNKS: Names = {"chunk": ["chunkid", "chunk", "id"], "doc": ["docid", "doc", "document", "parent"]}

_SEARCHES = "searches totalsearches uniquesearches totaluniquesearches searchcount eventcount hits"
LOG: Names = {
    "text": "userquery query searchterm searchterms searchquery querytext queries topqueries keyword term q".split(),
    "id": QUERY_IDS.split(),
    "count": f"count {_SEARCHES} frequency freq traffic volume weight n".split(),
    "doc": [DOC_NUMBER, *DOC_IDS.split(), "objectid", "itemid", "sku", "url", "doc", "document", "result"],
    "position": "position rank ordinal pos".split(),
    "impressions": "impressions views shown".split(),
    "clicks": "clicks clicked click isclick isclicked clickcount".split(),
    "action": "action actionname event eventtype eventname".split(),
}

# Evidence and chunks: where a piece of text lies, and lists of such pieces.
_START = "start startindex startchar startcharidx startoffset charstart begin splitidxstart"
PLACE: Names = {
    "parent": "source sourcefile filepath filename file corpusid refdocid sourceid parentid docname".split(),
    "start": _START.split(),
    "end": "end endindex endchar endcharidx endoffset charend stop".split(),
    "page": "pagelabel pagenumber pagenum pageno evidencepagenum page".split(),
}
PIECE: Names = {
    "doc": [DOC_NUMBER, *DOC_IDS.split(), "doc", "document"],
    **PLACE,
    "text": "quote excerpt evidencetext chunktext text content pagecontent passage snippet chunk".split(),
    "group": "evidenceid evidencegroup anyof".split(),  # rows that share one are alternatives
}
GOLD_PIECES = (
    f"references snippets evidence evidences quotes excerpts {GOLD_TEXTS} goldcontexts goldpassages context".split()
)
RETRIEVED_PIECES = f"{RETRIEVED_TEXTS} retrievalcontext retrievedchunks retrievedpassages chunks contexts".split()
QUESTIONS: Names = {
    "query": [*QUERY_IDS.split(), "id", "financebenchid"],
    "query_text": [*QUERY_TEXTS.split(), "input"],
    "run": RUNS.split(),
}

# The keys or attributes of what a retriever returns, spelled exactly.
RESULT_FIELDS: Names = {
    "doc": ["doc_id", "docno", "docid", "id", "_id", "node_id", "id_", "chunk_id"],
    "score": ["score", "_score"],
    "title": ["title", "name"],
    "text": ["text", "page_content", "content", "body"],
    "url": ["url", "link"],
    "image": ["image", "image_url", "thumbnail"],
    "parent": ["source", "file_path", "file_name", "filename", "corpus_id", "ref_doc_id", "source_id"],
    "start": ["start", "start_index", "start_char_idx", "split_idx_start", "start_offset", "start_char"],
    "end": ["end", "end_index", "end_char_idx", "end_offset", "end_char"],
    "page": ["page_label", "page_number", "page"],
}

# What our own files and frames call the columns.
WRITTEN = {"query": "query_id", "doc": "doc_id", "query_text": "query", "model": "labelled_by"}
PUBLIC = {"query": "query_id", "doc": "doc_id"}

_REMARK_OR_MARK = re.compile(r"(?<=\w)\s*[(\[].*|[\W_]", re.DOTALL)


def plain(header: object) -> str:
    """A header without letter case, punctuation or a remark in brackets."""
    text = str(header).casefold().replace("#", "no")
    return text if text.isalnum() else _REMARK_OR_MARK.sub("", text[:200]) or text.strip()


def is_among(header: str, *names: str) -> bool:
    """Whether a header is one of these, which are given as entries of the lists above."""
    return any(plain(header) in each.split() for each in names)
