"""Training a captioner: `trainer.train` takes a `Learner` through the loop, and writes its checkpoint."""
