"""One whole run in one file: a zip of its record, and of its own rows of every table. It has no photos."""

import json
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from capscope.base.errors import InputError
from capscope.base.options import texts_in
from capscope.base.sources import DAMAGE, Source, is_machines_fault
from capscope.base.storage import hash_value, replacing
from capscope.warehouse.batches import relocated
from capscope.warehouse.catalogue import catalogue_of
from capscope.warehouse.connection import Snapshot
from capscope.warehouse.layout import FORMAT_VERSION, REPLIES, Warehouse
from capscope.warehouse.open_run import OpenRun
from capscope.warehouse.parts import arrow_schema, commit_table
from capscope.warehouse.run_tables import write_run_batches
from capscope.warehouse.runs import RunRecord
from capscope.warehouse.tables import MANIFEST, MIRRORED, OUTCOMES, Table, table_of
from capscope.warehouse.work import needed_query, shared_work

BUNDLE_SUFFIX = ".bundle"
_RECORD = "capscope-bundle.json"
_NAME_AT = 30  # where a zip file names its first member
_PLAIN_NAME = re.compile(r"\w+")
_PROSE = {
    "comment",
    "meaning",
    "label",
    "sentence",
    "warning",
    "caveat",
    "plain_label",
    "short_label",
    "gist",
    "topic",
}


def is_bundle(file: Path) -> bool:
    with file.open("rb") as opened:
        return bool(opened.read(_NAME_AT + len(_RECORD))[_NAME_AT:] == _RECORD.encode())


def is_bundle_of(file: Path, record: RunRecord) -> bool:
    """Of that run as it was at any time. A colleague's run of the same name has another warehouse."""
    with suppress(InputError), _opened(file) as bundle:
        stored = json.loads(bundle.read(_RECORD))["record"]
        return bool(
            (stored["run"], stored["request"]["warehouse"]) == (record.run, record.request["warehouse"])
        )
    return False


def write_bundle(snapshot: Snapshot, out: Path) -> None:
    """Runs share parts, so each is cut to this run's rows."""
    [record], warehouse = snapshot.records, snapshot.warehouse
    bases = {work: basis for work, basis in record.bases.items() if not work.endswith(REPLIES)}
    stored = {"format": FORMAT_VERSION, "record": asdict(replace(record, bases=bases, files=None, shards=[]))}
    with replacing(out) as temporary, zipfile.ZipFile(temporary, "w") as bundle, OpenRun(snapshot) as run:
        bundle.writestr(_RECORD, json.dumps(stored, indent=1))
        for table, file in snapshot.run_tables[record.run].items():
            bundle.write(warehouse.checked([file])[0], f"run/{table}.parquet")
        for work in shared_work(snapshot):
            items = run.table(f"select item from ({needed_query(snapshot, work)})")["item"].combine_chunks()
            parts = (one for one in run.files_of(table_of(work)) if one.parent.name == record.bases[work])
            for number, part in enumerate(parts):
                rows = pq.read_table(part, partitioning=None)
                with bundle.open(f"parts/{work}/{number}.parquet", "w", force_zip64=True) as member:
                    pq.write_table(rows.filter(pc.is_in(rows["item"], items)), member, compression="zstd")


def bundled_record(file: Path) -> RunRecord:
    """Checks the whole file. `bundle` is set to what tells it from any other."""
    with _opened(file) as bundle:
        stored = json.loads(bundle.read(_RECORD))
        if stored["format"] > FORMAT_VERSION:
            raise InputError(
                f"{file} has format {stored['format']}, which is newer than this capscope: upgrade it"
            )
        if damaged := bundle.testzip():
            raise zipfile.BadZipFile(f"{damaged} is not as it was written")
        record = RunRecord(**stored["record"])
        record.bundle = hash_value([(one.filename, one.CRC) for one in bundle.infolist()])
        _refuse_unsafe(file, record)
        if f"run/{MANIFEST.name}.parquet" not in bundle.namelist():
            raise KeyError(MANIFEST.name)
    # A model that samples may have given this warehouse other captions under the same keys.
    for work in {OUTCOMES.name, MIRRORED} & {
        work for work, basis in record.bases.items() if basis != "imported"
    }:
        record.bases[work] = hash_value([record.bases[work], record.bundle])
    return record


def unpack_bundle(
    file: Path, warehouse: Warehouse, record: RunRecord, moved: Callable[..., str | None] | None
) -> None:
    """`moved` gives the photos' paths, if they lie elsewhere here."""
    tables = catalogue_of([record]).tables
    with _opened(file) as bundle:
        for name in sorted(bundle.namelist()):
            kind, _, work = name.removesuffix(".parquet").partition("/")
            if kind == "parts" and (work := work.partition("/")[0]) in record.bases:
                table = tables[table_of(work)]
                rows = pa.concat_tables([arrow_schema(table).empty_table(), *_rows(bundle, name, table)])
                commit_table(warehouse, table, record.bases[work], rows)
            elif kind == "run" and work in tables:
                own = moved if work == MANIFEST.name else None
                batches = (relocated(rows, own) for rows in _rows(bundle, name, tables[work]))
                write_run_batches(warehouse, record.run, tables[work], batches)


def _rows(bundle: zipfile.ZipFile, name: str, table: Table) -> Iterator[pa.Table]:
    """In today's shape: a column or a member that its release did not write is null."""
    with tempfile.TemporaryFile() as copy, bundle.open(name) as member:
        shutil.copyfileobj(member, copy)
        for batch in pq.ParquetFile(copy).iter_batches(20_000):
            yield pa.Table.from_pylist(batch.to_pylist(), arrow_schema(table))


def _refuse_unsafe(file: Path, record: RunRecord) -> None:
    """Its names become folders, and the SQL of its analyses becomes views, which may only select."""
    names = [*record.bases, *record.bases.values(), *(one["table"] for one in record.analyses)]
    queries = texts_in(list(map(_without_prose, record.analyses)))
    if not all(map(_PLAIN_NAME.fullmatch, names)) or any(";" in query for query in queries):
        raise InputError(f"{file}: its record has a name that is no plain word, or SQL with a semicolon")
    catalogue_of([record])
    if any("\n" in one["comment"] or "\r" in one["comment"] for one in record.analyses):
        raise InputError(f"{file}: the comment of one of its analyses has several lines")


def _without_prose(value: object) -> object:
    if isinstance(value, dict):
        own = (one for name, one in value.items() if name not in _PROSE)
        return [*map(_without_prose, own), *value.get("tallies", {}).items()]
    return list(map(_without_prose, value)) if isinstance(value, list) else value


@contextmanager
def _opened(file: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with file.open("rb") as opened, zipfile.ZipFile(opened) as bundle:
            Source(file).check_expansion(sum(one.file_size for one in bundle.infolist()))
            yield bundle
    except InputError:
        raise
    except (*DAMAGE, ValueError, KeyError, TypeError, AttributeError, pa.ArrowException) as error:
        if is_machines_fault(error) or getattr(error, "errno", None):
            raise
        raise InputError(f"{file}: the bundle is damaged or cut short ({error})") from None
