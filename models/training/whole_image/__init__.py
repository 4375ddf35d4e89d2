"""What NIC and the retrieval captioner learn from, and how."""
