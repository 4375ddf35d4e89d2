"""The warehouse's views, one to a file."""
