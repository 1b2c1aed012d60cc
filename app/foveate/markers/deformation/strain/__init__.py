"""The strain of a group of markers."""
