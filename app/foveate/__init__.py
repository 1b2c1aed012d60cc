"""Foveate: measures anatomy in X-ray images with small neural networks."""

__version__ = "0.1.0"
