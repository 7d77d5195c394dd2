"""The explorer: the full-screen terminal interface. Only this package imports Textual."""
