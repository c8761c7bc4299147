"""What each measure means. Importing a module here declares its measures."""

from searchjudge.measures import coverage, diversity, gain, interpolated, ranks, readers, sets

__all__ = ["coverage", "diversity", "gain", "interpolated", "ranks", "readers", "sets"]
