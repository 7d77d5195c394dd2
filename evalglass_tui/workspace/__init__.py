"""The one way from a path to runs, and from runs to their items, history and review."""
