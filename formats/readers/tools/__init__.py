"""The records of particular tools and data sets, one to a file.

`fits(names)` tells a record by the plain names of its keys. `roles(record, reading)` says which column has
which role, "" for none, and may add columns to the record. It gives None for a record that does not count.
"""
