"""Types, the site file and errors."""
