"""Several runs on the images that they share: the scores, the tests and the table's formats."""
