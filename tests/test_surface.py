"""The library as an editor shows it, its messages, and its layers."""

import ast
import doctest
import graphlib
import inspect
import re
import shlex
import shutil
import typing

import pytest
from samples import ROOT, SHEET

import searchjudge as sj
from searchjudge.measures import registry

SOURCE = ROOT / "src" / "searchjudge"
# Plain records and the arrays that measures work on are described, but are not calls of their own.
RECORDS = {"Check", "Cutoff", "Hits", "Place", "Ranked", "Remedy", "Verdict"}
NAMES = [name for name in sj.__all__ if name not in RECORDS and not name.endswith("Options")]


def calls_of(name):
    thing = getattr(sj, name)
    if not inspect.isclass(thing):
        return {name: thing}
    own = {key for kind in thing.__mro__ if kind.__module__.startswith("searchjudge") for key in vars(kind)}
    found = {key: getattr(thing, key, None) for key in own if not key.startswith("_")}
    return {key: each for key, each in found.items() if inspect.isroutine(each) or isinstance(each, property)}


def mentions_any(annotation):
    """NumPy's own Any, for an array's type of element, does not count."""
    if typing.get_origin(annotation) is typing.Unpack:
        return any(map(mentions_any, typing.get_type_hints(typing.get_args(annotation)[0]).values()))
    parts = annotation if isinstance(annotation, list) else typing.get_args(annotation)
    return annotation is typing.Any or (
        "ndarray" not in repr(typing.get_origin(annotation)) and any(map(mentions_any, parts))
    )


@pytest.mark.parametrize("name", NAMES)
def test_every_call_is_typed_and_explained(name):
    thing, calls = getattr(sj, name), calls_of(name)
    built = {"__init__": thing.__init__} if name in ("Evaluator", "Judgments", "Run", "Study") else {}
    for key, call in (calls | built).items():
        text = inspect.getdoc(thing if key in built else call)
        assert text, key
        for parameter in [] if isinstance(call, property) else inspect.signature(call).parameters.values():
            if parameter.name != "self":
                assert parameter.annotation is not parameter.empty and not mentions_any(parameter.annotation), (
                    key,
                    parameter,
                )
                assert re.search(rf"^([\w, ]+, )?{parameter.name}(, [\w, ]+)?:", text, re.MULTILINE), (key, parameter)


@pytest.mark.parametrize("name", NAMES)
def test_every_example_runs(name, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    known = [(each, set(each)) for each in (registry.DEFINITIONS, registry.SPELLINGS)]
    example = doctest.DocTestParser().get_doctest(getattr(sj, name).__doc__, {"sj": sj}, name, None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    for names, before in known:
        for added in set(names) - before:
            del names[added]
    assert tried and not failed


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: sj.evaluate(SHEET, merge_url=True),
            r"evaluate\(\) has no keyword 'merge_url'. Did you mean merge_urls\?",
        ),
        (lambda: sj.Evaluator(SHEET, tie="id"), r"Evaluator\(\) .* Did you mean ties\?"),
        (lambda: sj.evaluate(SHEET, metrics=["AP"]), "has no keyword 'metrics'"),
        (lambda: sj.assert_no_regression(SHEET, SHEET, SHEET, margin=0, protected="a"), r"Did you mean protect\?"),
        (lambda: sj.overlap(SHEET, xyz=1), "It takes chunks, columns"),
    ],
)
def test_an_unknown_keyword_names_the_near_miss(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_each_front_end_words_the_remedy(cli, write):
    judgments, run = write("q", "q 0 a 1\n"), write("my run.csv", "query,doc id,docid,rank\nq,a,b,1\n")
    with pytest.raises(sj.InputError, match=r"pass columns=\{'doc': 'doc id'\}") as raised:
        sj.evaluate(judgments, run)
    error = raised.value
    assert (error.kind, error.place, error.option) == ("ambiguous", sj.Place(str(run), 1), "columns")
    advice = re.findall(r"pass (--[^.]+)\.", cli("eval", judgments, run).err)
    for choice, typed, value in zip(error.choices, advice, (1, 0), strict=True):
        assert sj.evaluate(judgments, run, **{error.option: choice})["RR"] == value
        assert (
            cli("eval", judgments, run, *shlex.split(typed), "--format", "json").json["runs"]["my run"]["mean"]["RR"]
            == value
        )
    assert "--columns" not in cli("trec-eval", judgments, run).err
    assert "--alpha is 0.7" in cli("compare", SHEET, "--alpha", 0.7).err


def test_notes_are_data_too(cli, write):
    files = write("q", "q 0 a 1\n"), write("r", "q Q0 a 1 1 t\nq Q0 b 2 1 t\nq Q0 c 3 0 t\n")
    (note,) = sj.evaluate(*files).notes
    assert (note.kind, note.option, note.choices) == ("ties", "ties", ("average",)) and "ties='average'" in note
    printed = cli("eval", *files, "--format", "json")
    assert "--ties average" in printed.err and "--ties average" in printed.json["notes"][0]
    assert printed.json["note_details"][0]["remedies"][0]["settings"] == {"ties": "average"}


def modules():
    return {
        ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
            path.read_text()
        )
        for path in SOURCE.rglob("*.py")
    }


def test_nothing_below_the_command_line_names_a_flag():
    for name, tree in modules().items():
        texts = [
            node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)
        ]
        assert ".cli" in name or not [text for text in texts if re.search(r"(?<![\w-])--[a-z]{2}", text)], name


def test_no_import_leads_back_to_its_module():
    trees = modules()

    def imported(tree):
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from (each.name for each in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from (
                    full if (full := f"{node.module}.{each.name}") in trees else node.module for each in node.names
                )

    graph = {name: set(imported(tree)) & set(trees) for name, tree in trees.items()}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(trees) > 100
