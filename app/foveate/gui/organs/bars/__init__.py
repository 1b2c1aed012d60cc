"""The bars above and below the views, which appear only for scans that need them."""
