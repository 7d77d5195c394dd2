"""The run model that every format loads into. Its types are immutable, and nothing here reads a file."""
