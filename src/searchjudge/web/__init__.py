"""How a person asks, in a browser: the judging page."""
