"""What an analysis has found in a run that is not stored: of all its images, and of each."""

from collections import defaultdict

import numpy as np

from capscope.analyses.declaration import Declaration
from capscope.tasks.plan import Row
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.resampling import Figures


def found_by(run: OpenRun, declared: Declaration) -> tuple[dict[str, float], dict[str, Row]]:
    """The findings that have a value; and by id, each image's own value of those, and its columns.

    A caption's column is that of an image's last caption, so it is for images that have one.
    """
    figures = Figures(run, [declared])
    summed, whole = figures.estimates(), {name: one.value for name, one in figures.others().items()}
    findings, own = {}, figures.of_each_image()
    rows: dict[str, Row] = {image_id: {} for image_id in figures.image_ids}
    for one in declared.findings:
        if (value := summed.get(one.name, whole.get(one.name))) is None:
            continue
        is_mean = one.name in summed and not one.warning
        is_whole_number = one.unit == "count" and not is_mean and float(value).is_integer()
        findings[one.name] = int(value) if is_whole_number else value
        if is_mean and one.name in own:
            for row, each in zip(rows.values(), own[one.name].tolist(), strict=True):
                row[one.name] = None if np.isnan(each) else each
    for source, names in _shown_columns(declared).items():
        for row in run.table(f"select image_id, {', '.join(names)} from {source}").to_pylist():
            image_id = row.pop("image_id")
            rows.get(image_id, {}).update({name: one for name, one in row.items() if one is not None})
    return findings, rows


def _shown_columns(declared: Declaration) -> dict[str, list[str]]:
    """By where they are. The views that show them would join every other analysis too."""
    view, sources = f"staging.{declared.table}", defaultdict(list)
    for column in declared.columns:
        if column.shown and not column.sql and column.name != "image_id" and declared.view_of(column):
            source = f"{view}_by_caption as own" if column.per_caption else f"{view} as own"
            if declared.level == "phrase":
                source += " inner join staging.stg_captions as kept on own.item = kept.caption"
            sources[source].append(f'own."{column.name}"')
    return sources
