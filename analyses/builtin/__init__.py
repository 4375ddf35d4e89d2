"""The analyses that capscope ships, one to a file."""
