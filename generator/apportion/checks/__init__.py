"""Rules that need several objects."""
