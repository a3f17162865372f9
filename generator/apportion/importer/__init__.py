"""Existing manifests and node dumps to a spec that renders the same objects."""
