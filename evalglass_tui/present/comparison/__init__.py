"""Several runs side by side: as a page, as the examples on which they disagree, and for export."""
