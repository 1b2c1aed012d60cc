"""The 2D and 3D views that both workspaces build on."""
