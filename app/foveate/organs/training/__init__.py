"""What the organ networks learn from, and how they are taught."""
