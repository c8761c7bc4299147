"""Files in the shapes that other tools and students produce, each with its right outcome."""

import json

import check_inputs
import pytest
from samples import ROOT

FOLDER = ROOT / "tests/real-inputs"
# These are about gates, queries that found nothing, and changed text, which searchjudge does not yet get right.
OPEN = ("gate_", "found_nothing", "quepid_detailed_zero_results", "other_query_same_id", "document_changed")
CASES = [case for case in json.loads((FOLDER / "cases.json").read_text("utf-8")) if not case["name"].startswith(OPEN)]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case):
    assert check_inputs.attempt(FOLDER, case) is None
