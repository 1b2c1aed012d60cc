"""The Deformation panel, and the reports of strain and growth."""
