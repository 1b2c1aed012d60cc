"""Organs: from a stack of slices to masks, surfaces and measures."""
