"""What an agent did, in words and tables: its tools, its steps, where two attempts part, and what changed."""
