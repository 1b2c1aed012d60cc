"""The markers in a study: what is open, and every way to edit it."""
