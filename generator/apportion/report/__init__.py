"""Capacity and who holds it, as tables and as a page."""
