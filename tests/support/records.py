from capscope.warehouse.runs import load_run


def reopened(warehouse, run):
    """A run as it is while under way, when the rows that a test adds count as its own."""
    record = load_run(warehouse, run)
    record.files = None
    record.save(warehouse)
    return record
