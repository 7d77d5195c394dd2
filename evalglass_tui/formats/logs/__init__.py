"""Code shared by the formats whose runs are logs: scores with their text, and no verdict, gate, seal or baseline."""
