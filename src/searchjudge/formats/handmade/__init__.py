"""Sheets that were laid out by hand: engines side by side, blocks under a name, linked titles, colours and totals."""
