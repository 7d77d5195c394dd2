"""The user's tags, notes and labels: their file, the items that they belong to, and agreement with an evaluator."""
