"""The host library of pyasc, as far as launch scripts use it."""
