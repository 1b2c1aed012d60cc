"""From two videos and their cameras to named 3D tracks. `track.track` runs the stages in order."""
