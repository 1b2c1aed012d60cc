"""The files of bones: CT markers, axes, meshes and result tables."""
