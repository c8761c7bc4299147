import itertools
import json

import numpy as np
import pytest
from samples import lines, read_trec, rows

import searchjudge as sj

KRIPPENDORFF = [
    "1 2 3 3 2 1 4 1 2 . . .",
    "1 2 3 3 2 2 4 1 2 5 . 3",
    ". 3 3 3 2 3 4 2 2 5 1 .",
    "1 2 3 3 2 4 4 1 2 5 1 .",
]


def test_krippendorff_known_values(cli, write):
    cells = zip(*(row.replace(".", "_").split() for row in KRIPPENDORFF), strict=True)
    sheet = write(
        "s.csv",
        "query,doc,Ann,Bob,Cy,Di\n"
        + "".join(f"q,d{at},{','.join(row)}\n" for at, row in enumerate(cells)).replace("_", ""),
    )
    assert round(cli("agreement", sheet, "--format", "json").json["alpha"], 3) == 0.815
    assert [round(sj.agreement(sheet, level=level).alpha, 3) for level in ("nominal", "interval")] == [0.743, 0.849]
    assert sj.agreement(sheet).disputed[0].doc == "d5"
    with pytest.raises(sj.InputError, match="line 2: the grade 'n/a'"):
        sj.agreement(write("odd.csv", sheet.read_text().replace("q,d0,1", "q,d0,n/a")))
    assert sj.agreement(sheet, raters="Ann,Bob").assessors == ["Ann", "Bob"]


def test_cohen_known_values():
    table = [[0, 4, 1], [0, 8, 0], [0, 1, 5]]
    items = [(a, b) for a, row in enumerate(table) for b, count in enumerate(row) for _ in range(count)]
    result = sj.agreement(
        {name: {"q": dict(enumerate(grades))} for name, grades in zip("AB", zip(*items, strict=True), strict=True)},
        rel=2,
    )
    (pair,) = result.pairs
    assert [round(each, 4) for each in (pair.kappa, pair.linear_kappa, pair.quadratic_kappa)] == [
        0.4842,
        0.4701,
        0.4502,
    ]
    assert (pair.a, pair.b, pair.items, pair.overlap, result.confusion.tolist()) == (
        "A",
        "B",
        19,
        pytest.approx(5 / 7),
        table,
    )


def test_nothing_to_measure():
    same = sj.agreement({"A": {"q": {"a": 1}}, "B": {"q": {"a": 1}}})
    assert same.alpha is None and same.pairs[0].kappa is None and "undefined" in repr(same)
    with pytest.raises(sj.InputError, match="No pair was graded by two"):
        sj.agreement({"A": {"q": {"a": 1}}, "B": {"q": {"b": 1}}})


def test_the_winner_survives_as_often_as_brute_force_says():
    rng = np.random.default_rng(3)
    people = {name: {f"q{n}": {doc: int(rng.integers(3)) for doc in "xy"} for n in range(4)} for name in "ABC"}
    runs = {doc: {f"q{n}": [doc] for n in range(4)} for doc in "xy"}
    gaps = [
        sum(people[name][f"q{n}"]["x"] - people[name][f"q{n}"]["y"] for n, name in enumerate(draw))
        for draw in itertools.product("ABC", repeat=4)
    ]
    wanted = np.mean((np.sign(gaps) + 1) / 2)
    assert 0.1 < wanted < 0.9
    assert sj.agreement(people, runs, "DCG", draws=4000).survival.wins["x"] == pytest.approx(wanted, abs=0.025)


def test_model_labels_against_nist(data):
    wanted = {"willia-umbrela1": 0.2863, "Olz-gpt4o": 0.2625, "TREMA-4prompts": 0.1829, "TREMA-nuggets": 0.0604}
    result = sj.agreement(
        [data / "llmjudge/llmjudge_test_qrel_idx.txt", *(data / f"llmjudge/llm/{name}.txt" for name in wanted)]
    )
    assert {each.b: round(each.kappa, 4) for each in result.pairs[:4]} == wanted


@pytest.mark.parametrize(
    ("names", "kappa"),
    [(("andrew-parry", "eugene-yang"), 0.380724), (("guglielmo-faggioli", "harry-scells"), 0.468242)],
)
def test_published_kappas_by_topic(data, names, kappa):
    first, second = (read_trec(data / f"dl19-reannotation/main/{name}-qrels.txt", 3) for name in names)
    topics = set(first) & set(second) - {"168216"}
    found = [
        sj.agreement([{topic: first[topic]}, {topic: second[topic]}], rel=2).pairs[0].binary_kappa for topic in topics
    ]
    assert np.mean(found) == pytest.approx(kappa, abs=1e-6)


def test_chorus_and_the_quepid_book(cli, data):
    sheet = data / "chorus/Broad_Query_Set_individual_ratings.csv"
    result = cli("agreement", sheet, "--format", "json").json
    ratings = {(row["query"], row["docid"]): row for row in rows(sheet)}.values()
    assert result["assessors"] == [f"agent_{n}_rating" for n in (1, 2, 3)] and result["items"] == len(ratings)
    assert result["pairs"][0]["same"] == pytest.approx(
        np.mean([row["agent_1_rating"] == row["agent_2_rating"] for row in ratings])
    )
    book = json.loads(lines(path := data / "quepid/haystack_rating_party_book.json.gz")[0])
    shared = sum(sum(each["rating"] is not None for each in pair["judgements"]) > 1 for pair in book["query_doc_pairs"])
    assert cli("agreement", path, "--format", "json").json["items"] == shared
    assert "Most disputed" in cli("agreement", sheet).out
    # Quepid's export gave every rater of a pair the same grade.
    assert all(len({each["rating"] for each in pair["judgements"]} - {None}) < 2 for pair in book["query_doc_pairs"])
    assert "did not repeat" in cli("agreement", path).err
