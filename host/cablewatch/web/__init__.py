"""The dashboard and the report: pages made on the server, with one script of our own."""
