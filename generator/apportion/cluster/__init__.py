"""A typed view of a set of manifests, and placement on it."""
