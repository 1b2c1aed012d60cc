"""What 3D tracks say of the tissue: strain, torsion, beats, growth and rigid motion."""
