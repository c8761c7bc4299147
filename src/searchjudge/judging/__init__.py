"""What happens to a study: making it, adding grades and labels, and topping up its queue."""
