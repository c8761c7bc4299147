"""What `compare`, `gate` and `report` share: from their arguments to runs that are scored on the same queries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

from searchjudge.choices import Guess, Ties, Unjudged
from searchjudge.data.arrays import Array
from searchjudge.data.runs import Run
from searchjudge.errors import InputError, one_of
from searchjudge.evaluation.contest import DEFAULT_FOR_EVIDENCE, DEFAULT_MEASURES, Contest
from searchjudge.evaluation.given import GivenContest
from searchjudge.formats.options import Reading
from searchjudge.inputs.given import is_nothing
from searchjudge.inputs.loading import Inputs, load, measures_for, options_for
from searchjudge.inputs.scores import load_scores
from searchjudge.inputs.slices import groups_of, weights_of, with_what_matters
from searchjudge.measures.names import Names, parse_all
from searchjudge.measures.registry import Measure

Groups = dict[str, Array] | None  # the places of each group's queries


@dataclass(frozen=True, kw_only=True)
class Entry:
    """The arguments, by the names that those calls give them. `usual` are the default measures, and for evidence."""

    judgments: object
    runs: object
    measures: Names
    unjudged: Unjudged
    over: object
    options: Mapping[str, Any]
    usual: tuple[Sequence[str], Sequence[str]] = (DEFAULT_MEASURES, DEFAULT_FOR_EVIDENCE)
    more_for_marked_sheets: Sequence[str] = ()
    ties: Ties = "id"
    seed: int = 0
    scores: object = None
    groups: object = None
    weights: object = None
    queries: object = None
    docs: object = None

    def __post_init__(self) -> None:
        one_of("unjudged", self.unjudged, get_args(Unjudged))
        if isinstance(self.over, str) and self.over == "all" and self.unjudged == "irrelevant":
            problem = "cannot be 'all' while unjudged results count as irrelevant: every unjudged query would be a tie."
            raise InputError(problem, subject="over")
        if self.has_scores and not (is_nothing(self.judgments) and is_nothing(self.runs)):
            raise InputError("stands in place of judgments and runs. Give one or the other.", subject="scores")
        if self.has_scores and self.unjudged in ("bounds", "estimate"):
            raise InputError("does not go with scores, which have no unjudged results.", subject="unjudged")

    @property
    def has_scores(self) -> bool:
        return not is_nothing(self.scores)

    @property
    def inputs(self) -> list[object]:
        """All that no output may overwrite."""
        named = [self.options.get(name) for name in ("chunks", "model_labels", "catalogue")]
        return [
            self.judgments,
            self.runs,
            self.scores,
            self.over,
            self.groups,
            self.weights,
            self.queries,
            self.docs,
            *named,
        ]

    def contest(
        self, *, ppi: bool = False, is_gate: bool = False, guess: Guess = "always"
    ) -> tuple[Inputs, Contest, Groups]:
        if not self.has_scores:
            inputs = self.loaded(ppi=ppi, is_gate=is_gate)
            return inputs, *self.contest_of(inputs, inputs.runs, guess)
        reading, slices = Reading(options_for([], self.options)), [self.groups, self.weights]
        inputs, names, values = load_scores(
            self.scores, reading, self.measures, over=self.over, queries=self.queries, slices=slices
        )
        contest = GivenContest(inputs.judgments, names, values, weights_of(inputs, self.weights))
        return inputs, contest, groups_of(inputs, self.groups)

    def loaded(self, *, ppi: bool = False, is_gate: bool = False) -> Inputs:
        is_open = self.unjudged != "irrelevant"
        inputs = load(
            self.judgments,
            self.runs,
            Reading(options_for(self.parsed, self.options)),
            queries=self.queries,
            docs=self.docs,
            fill_with_labels=not ppi and self.unjudged != "estimate",
            only_these_runs=is_gate and isinstance(self.runs, list | dict) and len(self.runs) == 2,
            over=None if ppi else self.over,
            open_queries=is_open,
        )
        is_over_judged = isinstance(self.over, str) and self.over == "judged"
        if is_gate and is_open and is_over_judged and inputs.judgments.evidence is None:
            return with_what_matters(inputs, self.weights, self.groups)
        return inputs

    def contest_of(self, inputs: Inputs, runs: list[Run], guess: Guess = "always") -> tuple[Contest, Groups]:
        is_usual = inputs.judgments.pooled and not parse_all(self.measures, ())
        more = parse_all(None, self.more_for_marked_sheets if is_usual else ())
        contest = Contest(
            inputs.judgments,
            runs,
            measures_for(inputs.judgments, self.measures, self.parsed, self.usual[1]) + more,
            unjudged=self.unjudged,
            ties=self.ties,
            labels=inputs.dataset.labels,
            seed=self.seed,
            weights=weights_of(inputs, self.weights),
            guess=guess,
        )
        return contest, groups_of(inputs, self.groups)

    @cached_property
    def parsed(self) -> list[Measure]:
        return parse_all(self.measures, self.usual[0])


def check_estimable(is_estimated: bool, test: str) -> None:
    if is_estimated and test != "t":
        raise InputError("must be 't' for estimates and for prediction-powered inference.", subject="test")
