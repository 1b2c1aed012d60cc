"""PDF reports and their figures. They need no display, any thread can write them, and text is plain."""
