"""What the image browser of the report holds."""
