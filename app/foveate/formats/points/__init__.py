"""Marker points in and out: XMALab, DLTdv, DeepLabCut, TRC and C3D."""
