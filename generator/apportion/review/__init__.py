"""What a change does: risks, effect and field changes."""
