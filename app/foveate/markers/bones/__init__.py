"""Bones as rigid bodies: their poses, the joints between them, and the lengths of muscles."""
