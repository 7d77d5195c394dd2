"""How EvalGlass's gates, authority and project are shown."""
