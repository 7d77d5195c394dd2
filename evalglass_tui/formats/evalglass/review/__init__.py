"""What only an EvalGlass review can check, and promotion to baseline."""
