"""What is remembered: one SQLite file of pairs, their text, and every judgment ever made."""
