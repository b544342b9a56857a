"""From a small labelled table of indicators to a model, with or without generated rows."""
