"""Before any strain: which track is which, which markers belong, and what was recorded."""
