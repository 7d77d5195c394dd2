"""What EvalGlass's files hold."""
