"""The layout of organ model files, and the way to it from earlier versions."""
