"""Holds the one module that pyasc programs import by this path."""
