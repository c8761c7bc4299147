"""What a run is, and what judgments are."""
