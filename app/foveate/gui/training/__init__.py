"""The panel in which either job's training is set up, watched and compared."""
