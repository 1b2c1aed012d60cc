"""Organ labels in and out, placed by patient coordinates."""
