"""Readers of data sets, predictions, caption corpora and images, and the plain record types."""
