"""Files in the shapes that other tools and students produce, each with its right outcome."""

import json

import check_inputs
import pytest
from samples import ROOT

FOLDER = ROOT / "tests/real-inputs"
CASES = json.loads((FOLDER / "cases.json").read_text("utf-8"))


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case):
    assert check_inputs.attempt(FOLDER, case) is None
