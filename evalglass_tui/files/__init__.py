"""Files and paths: reading within bounds, decoding large JSON a piece at a time, reading git, and writing safely."""
