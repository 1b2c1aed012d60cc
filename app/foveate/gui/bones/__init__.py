"""Bones in the Markers workspace: their panel, and their meshes in the views."""
