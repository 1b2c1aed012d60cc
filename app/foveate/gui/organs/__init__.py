"""The Organs workspace."""
