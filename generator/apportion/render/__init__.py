"""A resolved spec to manifests, a module per system."""
