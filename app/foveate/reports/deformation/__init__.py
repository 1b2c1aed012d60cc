"""The reports of strain and of growth."""
