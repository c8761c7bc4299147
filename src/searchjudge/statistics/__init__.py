"""Whether a difference is real, and whether judges agree."""
