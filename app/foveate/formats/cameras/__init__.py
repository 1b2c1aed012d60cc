"""Camera calibrations in and out, and the calibration object."""
