"""The timeline under the views."""
