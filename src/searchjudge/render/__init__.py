"""How a result is worded and drawn. Nothing here decides anything."""
