"""How a result is shown: tables in five formats, plots, and the report page."""
