"""What each measure means. Importing a module here declares its measures."""

from searchjudge.measures import coverage, diversity, evidence, gain, habits, interpolated, ranks, readers, sets

__all__ = ["coverage", "diversity", "evidence", "gain", "habits", "interpolated", "ranks", "readers", "sets"]
