"""Radiopaque markers: from biplane video to 3D tracks and deformation."""
