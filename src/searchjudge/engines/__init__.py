"""What a live system returns."""
