"""A ventricle: its axis, its rings and segments, their strain, its torsion and its surface."""
