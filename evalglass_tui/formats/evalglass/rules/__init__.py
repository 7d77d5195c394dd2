"""The arithmetic of EvalGlass, as pure functions."""
