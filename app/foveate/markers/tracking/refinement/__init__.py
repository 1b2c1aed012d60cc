"""Stage 5: refits overlapping markers, fills gaps and follows hand edits."""
