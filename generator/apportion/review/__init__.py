"""What a change does: its risks, its effect on queues and pools, and its fields."""
