"""Single scores with their text, and clusters of them."""
