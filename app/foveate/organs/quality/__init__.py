"""Quality control: how far an outline can be trusted."""
