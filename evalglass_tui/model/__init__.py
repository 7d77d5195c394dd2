"""Immutable types. Nothing here reads a file or knows how a runner lays out its folders."""
