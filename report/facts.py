"""The facts that a run most often states without support or against the judge, and those that it misses."""

from capscope.metrics.claims.talk import is_of_scene
from capscope.report.reader import Row, RunReader

KINDS = ("object", "attribute", "relation")
_OF_EACH_KIND = 10


def commonest_facts(reader: RunReader) -> dict[str, list[Row]]:
    """Under `unsupported` and `missed`. SPICE takes "image" for an object, but it is no fact."""
    missed = [row for row in reader.query("missed_tuples") if is_of_scene(row["terms"])]
    missed = [row for kind in KINDS for row in [one for one in missed if one["kind"] == kind][:_OF_EACH_KIND]]
    found = {"unsupported": reader.query("unsupported_claims"), "missed": missed}
    return {
        verdict: sorted(
            (row | {"fact": " · ".join(row["terms"])} for row in rows), key=lambda row: -row["image_count"]
        )
        for verdict, rows in found.items()
    }


def denied_objects(reader: RunReader) -> list[Row]:
    rows = reader.query("denied_objects") if "judge" in reader.record.bases else []
    return [row | {"fact": row["terms"][0]} for row in rows]
