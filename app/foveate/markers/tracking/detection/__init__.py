"""Stage 1: the centred detections of every frame."""
