"""The values that options choose from. The library checks them, and the command line offers them."""

from typing import Literal

Ties = Literal["id", "average"]
Order = Literal["rank", "score"]
Ids = Literal["exact", "loose"]
Conflicts = Literal["error", "median", "newest", "highest"]
Contents = Literal["run", "judgments"]
FileFormat = Literal["trec", "csv", "tsv", "xlsx", "json", "jsonl", "parquet"]
TextFormat = Literal["table", "json", "csv", "markdown", "latex"]
PlotKind = Literal["all", "raw", "interpolated", "mean", "ranks"]

UnjudgedInScores = Literal["irrelevant", "estimate"]
Unjudged = Literal["auto", "bounds", "irrelevant", "estimate"]
UnjudgedWithoutEstimates = Literal["auto", "bounds", "irrelevant"]
OverEach = Literal["judged", "answered", "all"]
Guess = Literal["always", "if sampled", "never"]  # when an estimate's model is run

Test = Literal["t", "randomisation", "randomization", "tukey", "wilcoxon"]
Correction = Literal["holm", "bh", "bonferroni", "none"]
Strategy = Literal["depth", "rbp", "maxmean", "adaptive"]
Level = Literal["ordinal", "nominal", "interval"]
TrecVersion = Literal[9, 10]

FusionMethod = Literal["rrf", "sum", "mnz"]
Scaling = Literal["min-max", "max", "sum", "z-score", "rank", "none"]
