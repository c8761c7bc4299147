"""What a study says about how far its judging has come."""

from dataclasses import dataclass, field

import polars as pl

from searchjudge.inputs.dataset import Dataset
from searchjudge.inputs.given import opened
from searchjudge.results.judging import Waiting
from searchjudge.study import oversight, shelf


@dataclass(frozen=True)
class StudyState:
    depth: int = 10
    runs: dict[str, pl.DataFrame] = field(default_factory=dict)
    waiting: Waiting | None = None
    provisional: pl.DataFrame | None = None


def state_of(dataset: Dataset) -> StudyState:
    """That of the dataset's study, if it has one."""
    if not dataset.studies:
        return StudyState()
    with opened(source := dataset.studies[-1]) as study:
        lists, progress = oversight.counts(study), study.progress()
        waiting = Waiting(source.name, progress["done"], progress["required"], lists["disputes"], lists["unclear"])
        return StudyState(study.setting("depth", 10), shelf.tops(study), waiting, oversight.provisional(study))
