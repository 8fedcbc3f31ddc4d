"""What a kernel may call, spelled as in pyasc."""
