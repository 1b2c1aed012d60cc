"""Stage 4: which marker each tracklet is, by motion, arrangement and size."""
