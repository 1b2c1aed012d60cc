"""The method of Coppini and others (1992), as a preset."""
