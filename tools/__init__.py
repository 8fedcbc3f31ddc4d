"""Tools for those who work on the course. They are not part of the package."""
