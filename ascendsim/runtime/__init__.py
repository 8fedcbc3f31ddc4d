"""The host side of pyasc, as far as launch scripts use it."""
