"""gwodds."""
