"""Outlining by hand, made quick: an organ completed from a few marks, and the usual 3D tools."""
