"""How bytes and callers' objects become runs and judgments, and how those are written."""
