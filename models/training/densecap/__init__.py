"""What DenseCap learns from, and how."""
