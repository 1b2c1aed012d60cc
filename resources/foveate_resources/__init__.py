"""Icons, theme and shipped models."""
