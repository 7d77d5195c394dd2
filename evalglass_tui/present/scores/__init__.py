"""Presents single scores with their text, and clusters of them."""
