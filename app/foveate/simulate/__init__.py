"""Simulated recordings and scans, with exact truth."""
