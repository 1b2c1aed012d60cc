"""A study's bones, and what the trials of one animal share."""
