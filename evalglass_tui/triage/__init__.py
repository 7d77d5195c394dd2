"""Tools for getting from a failing metric to its cause: items, filters, clusters and slices."""
