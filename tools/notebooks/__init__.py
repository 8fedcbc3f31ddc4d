"""Builds the stored notebooks: `python -m tools.notebooks [LESSON ...]`. See docs/writing-lessons.md."""
