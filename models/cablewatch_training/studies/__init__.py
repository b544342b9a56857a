"""Studies that any diagnosis can run on its own data, and write as tables and plots."""
