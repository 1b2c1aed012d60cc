"""The panels docked round the views."""
