"""Stage 3: refits overlapping markers, fills gaps and follows hand edits."""
