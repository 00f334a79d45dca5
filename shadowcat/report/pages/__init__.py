"""One module for each kind of report, and for the sections that they share."""
