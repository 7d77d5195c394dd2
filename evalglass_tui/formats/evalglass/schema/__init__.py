"""Models of what EvalGlass's files hold."""
