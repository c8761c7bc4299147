"""Commands for collecting."""
