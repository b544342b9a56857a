"""Tables of samples: oscilloscope exports, spreadsheets and plain columns of numbers."""
