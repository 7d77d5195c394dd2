"""The review of a candidate run against its parent: the diff, and the concerns that apply to any format."""
