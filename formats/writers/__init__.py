"""Writes photos with their captions, in the layouts that trainers read."""
