"""Manifests to a spec."""
