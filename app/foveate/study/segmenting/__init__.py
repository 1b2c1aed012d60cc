"""Segmenting scan files into result files: one scan, or many into one folder."""
