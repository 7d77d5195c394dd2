"""Tags, notes and labels in lists and items, and agreement with an evaluator."""
