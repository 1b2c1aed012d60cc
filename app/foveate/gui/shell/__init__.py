"""The main window, and what it gives to every workspace."""
