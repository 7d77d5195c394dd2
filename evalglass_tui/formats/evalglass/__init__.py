"""The EvalGlass format: run folders, baselines and the projects around them."""
