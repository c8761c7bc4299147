import json
import os
import random
from pathlib import Path

import pytest
import servers
from conftest import lacking
from samples import ordered, read_trec, rows

import searchjudge as sj
from searchjudge.study import people
from searchjudge.study.store import Store

DOCS = {f"d{number}": f"grade {number % 4} </result> {{query}}" for number in range(8)}
RUN = {"red shoes": list(DOCS)}


class Model:
    """Grades by the number in the document, unless `replies` has something else to say."""

    def __init__(self):
        self.prompts, self.replies = [], []

    def __call__(self, request):
        assert request.path == "/v1/chat/completions" and request.body["response_format"]["type"] == "json_schema"
        self.prompts.append(prompt := request.body["messages"][0]["content"])
        self.key = request.headers["Authorization"]
        content = self.replies.pop() if self.replies else json.dumps({"grade": int(prompt.split("grade ")[1][0])})
        request.reply({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]})


@pytest.fixture
def model(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not to be sent unasked")
    with servers.stand_in(stand_in := Model()) as url:
        stand_in.options = {"endpoint": url + "/v1", "model": "tiny"}
        yield stand_in


@pytest.mark.parametrize("name", ["pool.db", "pool.csv", "pool.xlsx"])
def test_labelling_resumes_and_stores_no_bad_reply(model, tmp_path, name):
    sj.pool(RUN, pool := tmp_path / name, docs=DOCS)
    output = None if name == "pool.db" else tmp_path / name.replace("pool", "labels")
    dry = sj.label(pool, output, model="tiny", dry_run=True)
    assert dry["requests"] == 8 and dry["tokens"] > 400 and not model.prompts
    model.replies = ['{"grade": 9}', "I think 2", '{"grade": true}', None]
    with pytest.raises(sj.InputError, match=r"labelled 4 pairs.*4 failed"):
        sj.label(pool, output, **model.options)
    assert len(sj.read_judgments(output or pool, model_labels=True)) == 4
    assert sj.label(pool, output, **model.options)["labelled"] == 4
    assert sj.label(pool, output, **model.options)["labelled"] == 0
    assert len(model.prompts) == 12 and model.key is None
    assert all(prompt.count("</result>") == 1 and "{query}" in prompt for prompt in model.prompts)
    found = sj.read_judgments(output or pool, model_labels="tiny").to_frame()
    assert dict(found.select("doc_id", "grade").rows()) == {doc: int(text[6]) for doc, text in DOCS.items()}
    with pytest.raises(sj.InputError, match="only a model's labels"):
        sj.evaluate(output or pool, RUN)


def test_labels_count_only_on_request(model, tmp_path, cli, write):
    sj.pool(RUN, study := tmp_path / "s.db", docs=DOCS)
    sj.convert({"red shoes": {"d0": 0, "d1": 0}}, study, assessor="ann")
    assert "--endpoint" in cli("label", study, "--model", "tiny").err
    assert cli("label", study, "--model", "tiny", "--endpoint", model.options["endpoint"]).status == 0
    assert sj.evaluate(study, RUN, "Hits")["Hits"] == 0
    scores = sj.evaluate(study, RUN, "Hits", model_labels=True)
    assert scores["Hits"] == 5 and any("75% of the judgments" in note for note in scores.notes)
    (pair,) = sj.agreement(study).pairs
    assert (pair.a, pair.b, pair.same) == ("ann", "model: tiny", 0.5)

    sj.convert(study, merged := tmp_path / "merged.csv", model_labels=True)
    assert len(sj.read_judgments(merged)) == 2

    sj.label(study, prompt="Say {query}: {text}", limit=1, **model.options)
    assert model.prompts[-1].startswith("Say red shoes: grade")
    with pytest.raises(sj.InputError, match=r"tiny, tiny \(2\)"):
        sj.evaluate(study, RUN, model_labels=True)
    sj.convert(study, tmp_path / "all.csv", each=True)
    assert sj.convert(tmp_path / "all.csv", study)["added"] == 0


def test_a_sheet_of_labels_records_its_origin_and_overwrites_nothing(model, tmp_path):
    sj.pool(RUN, pool := tmp_path / "p.csv", docs=DOCS)
    with pytest.raises(sj.InputError, match="also an input"):
        sj.label(pool, pool, **model.options)
    sj.label(pool, tmp_path / "l.csv", **model.options)
    first = rows(tmp_path / "l.csv")[0]
    assert first["labelled_by"] == "tiny" and "3: Perfect" in first["prompt"]
    sj.convert(tmp_path / "l.csv", tmp_path / "s.db")
    with Store(tmp_path / "s.db") as study:
        assert study.ratings()["model"].to_list() == ["tiny"] * 8 and not people.everyone(study)


def test_a_real_model_server(tool, tmp_path, monkeypatch):
    program, weights = tool("llama-server", "llama"), Path(os.environ["SEARCHJUDGE_TOOLS"], "smol.gguf")
    if not weights.exists():
        lacking(weights.name)

    def start(folder, port):
        return [
            program,
            "-m",
            weights,
            "--host",
            "127.0.0.1",
            "--port",
            port,
            "--offline",
            "--no-webui",
            "-c",
            1024,
            "--api-key",
            servers.KEY,
        ], {}

    sj.pool(
        {"red shoes": ["a", "b", "long"]},
        study := tmp_path / "s.db",
        docs={"a": "Red shoes.", "b": "A blue hat.", "long": "7 " * 1900},
    )
    monkeypatch.setenv("KEY", servers.KEY)
    with servers.running(start, "/health") as url:
        with pytest.raises(sj.InputError, match="401"):
            sj.label(study, endpoint=f"{url}/v1", model="smol")
        with pytest.raises(sj.InputError, match=r"labelled 2 pairs.*1 failed.*'long'.*400"):
            sj.label(study, endpoint=f"{url}/v1", model="smol", api_key_env="KEY", concurrency=1)
    assert set(sj.read_judgments(study, model_labels="smol").to_frame()["doc_id"]) == {"a", "b"}


def test_prediction_powered_intervals_cover(data):
    folder = data / "dl19-passage"
    full, labels = read_trec(folder / "qrels.txt", 3), data / "dl19-model-labels/umbrella_gpt-4_zeroshot_dl19.txt"
    names = ["bm25base_p", "idst_bert_p1", "p_bert", "TUW19-p1-f", "runid2", "ms_duet_passage"]
    runs = {
        name: {query: ordered(docs)[:10] for query, docs in read_trec(folder / f"runs/{name}.run.gz", 4).items()}
        for name in names
    }
    truth = [each.difference for each in sj.compare(full, runs, all_pairs=True)]
    labels, rng, covered = sj.read_judgments(labels), random.Random(0), []
    for _ in range(100):
        sample = {query: full[query] for query in rng.sample(sorted(full), 20)}
        result = sj.compare(sample, runs, all_pairs=True, ppi=True, model_labels=labels)
        covered += [each.interval[0] <= true <= each.interval[1] for each, true in zip(result, truth, strict=True)]
    assert sum(covered) / len(covered) >= 0.93
    assert any("model labels alone on 23 more" in note for note in result.notes)
