"""Stage 3: follows pairs of detections, as tracklets."""
