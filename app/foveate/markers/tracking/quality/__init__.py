"""Stage 6: checks the calibration, filters the tracks and lists the doubts."""
