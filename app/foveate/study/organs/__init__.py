"""The organs of a study, and every edit of them."""
