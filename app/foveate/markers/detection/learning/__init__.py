"""What the default detector learns from."""
