"""The tar reader and writer against `tarfile`."""

import io
import tarfile

from hypothesis import given
from hypothesis import strategies as st

from capscope.formats import tars

PARTS = st.text("abé語 ._-=", min_size=1, max_size=70).filter(lambda part: part.strip("."))
FILES = st.dictionaries(
    st.lists(PARTS, min_size=1, max_size=3).map("/".join), st.binary(max_size=1100), max_size=5
)


def packed(files, form=tarfile.PAX_FORMAT):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w", format=form) as tar:
        folder = tarfile.TarInfo("folder")
        folder.type = tarfile.DIRTYPE
        tar.addfile(folder)
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(content), 1.5
            tar.addfile(member, io.BytesIO(content))
    return file.getvalue()


def read(content, wanted=True):
    return list(tars.members(io.BytesIO(content), lambda *_: wanted))


@given(FILES, st.sampled_from([tarfile.PAX_FORMAT, tarfile.GNU_FORMAT]))
def test_it_reads_what_tarfile_writes(files, form):
    content = packed(files, form)
    assert {one.name: one.content for one in read(content)} == files
    assert {one.name: content[one.offset : one.offset + one.size] for one in read(content, False)} == files


def test_a_long_name_in_two_fields_is_joined():
    files = {"a" * 120 + "/b.jpg": b"photo"}
    assert {one.name: one.content for one in read(packed(files, tarfile.USTAR_FORMAT))} == files


@given(FILES)
def test_tarfile_reads_what_it_writes(files):
    content = b"".join(tars.header_of(n, len(one)) + one + tars.padding(len(one)) for n, one in files.items())
    with tarfile.open(fileobj=io.BytesIO(content + tars.ending(len(content)))) as tar:
        assert {one.name: tar.extractfile(one).read() for one in tar} == files


@given(FILES.filter(bool), st.data(), st.booleans())
def test_any_cut_is_noticed_and_yields_no_part_of_a_file(files, data, wanted):
    content = packed(files)
    last = read(content)[-1]
    *whole, damage = read(content[: data.draw(st.integers(0, last.offset + last.size + 1023))], wanted)
    assert isinstance(damage, tars.Damage) and damage.end is None
    assert all(one.size == len(files[one.name]) and one.content in (None, files[one.name]) for one in whole)
