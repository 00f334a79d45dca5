"""Design files and tables in; tables out."""
