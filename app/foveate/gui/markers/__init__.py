"""The Markers workspace: two views, a timeline, and the tools that correct tracks."""
