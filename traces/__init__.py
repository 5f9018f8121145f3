"""Small example traces and launch files."""
