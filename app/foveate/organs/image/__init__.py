"""A scan, its masks, and the resampled grid on which the networks see it."""
