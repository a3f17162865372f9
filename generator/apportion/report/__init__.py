"""Capacity and its holders as tables, pictures and a page."""
