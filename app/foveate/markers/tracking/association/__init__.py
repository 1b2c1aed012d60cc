"""Stage 2: which detections are one marker, across views and frames."""
