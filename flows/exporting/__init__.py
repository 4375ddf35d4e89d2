"""`export`: its options, its plan and its job."""
