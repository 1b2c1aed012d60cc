"""Finds markers in single frames, having learnt from the video itself with no labels."""
