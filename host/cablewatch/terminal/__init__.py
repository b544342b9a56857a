"""What a person or a pipe sees: the live view, plain lines and JSON lines."""
