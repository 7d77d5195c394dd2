"""An EvalGlass project in watch mode."""
