"""What is open, its results, reversible edits, saving and recovery."""
