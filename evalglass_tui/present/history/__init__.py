"""A history as signs, sentences, a page and JSON."""
