"""A scan in several phases, each of which has its own organs."""
