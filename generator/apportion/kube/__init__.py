"""Vocabulary: manifest, finding, quantity, selector, taint, and YAML as kubectl reads it."""
