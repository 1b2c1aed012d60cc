"""Stage 2: the delay between the cameras and the second one's movement, along the trial."""
