"""Reading within bounds, decoding large JSON a piece at a time, and writing whole files."""
