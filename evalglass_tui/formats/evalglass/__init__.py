"""EvalGlass run folders and baselines."""
