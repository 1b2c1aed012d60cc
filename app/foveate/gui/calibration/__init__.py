"""Calibrating the cameras in the window."""
