"""The method of Egmont-Petersen and Arts (1999), as a preset."""
