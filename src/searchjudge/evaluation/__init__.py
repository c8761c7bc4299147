"""How good a run is, whether a difference is real, what full judging would give, and whether a pool is fair."""
