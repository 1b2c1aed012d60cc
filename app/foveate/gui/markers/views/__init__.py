"""The two X-ray views and the 3D view."""
