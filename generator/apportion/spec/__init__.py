"""Load, layer, type, locate and edit specs; turn shares into quantities."""
