"""How a call's arguments become a dataset and runs whose ids meet. `loading.load` is the way in."""
