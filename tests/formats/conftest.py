import io
import json
import zipfile
from xml.sax.saxutils import escape

import pytest
from PIL import Image


@pytest.fixture
def write(tmp_path):
    """Save bytes, text or a JSON value under a name, and give its path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, bytes | str):
            content = json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def photos(tmp_path):
    """Make a folder of blank images with these names."""

    def make(*names, size=(360, 240)):
        folder = tmp_path / "my photos"
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", size).save(folder / name, "JPEG")
        return folder

    return make


@pytest.fixture
def workbook(write):
    """Save sheets, each a list of rows or a dict of cells by address, as the least that is an .xlsx file."""
    main = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
    relations = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def row(address, value):
        held = (
            f' t="inlineStr"><is><t>{escape(value)}</t></is>'
            if isinstance(value, str)
            else f"><v>{value}</v>"
        )
        return f'<row r="{address.lstrip("ABCDEFGHX")}"><c r="{address}"{held}</c></row>'

    def links(*pairs):
        listed = "".join(
            f'<Relationship Id="r{n}" Type="{relations}/{kind}" Target="{target}"/>'
            for n, (kind, target) in enumerate(pairs)
        )
        return f"<Relationships>{listed}</Relationships>"

    def save(name, **sheets):
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as book:
            book.writestr("[Content_Types].xml", "<Types/>")
            book.writestr("_rels/.rels", links(("officeDocument", "xl/workbook.xml")))
            listed = "".join(
                f'<sheet name="{s}" sheetId="{n + 1}" r:id="r{n}"/>' for n, s in enumerate(sheets)
            )
            book.writestr(
                "xl/workbook.xml",
                f'<workbook {main} xmlns:r="{relations}"><sheets>{listed}</sheets></workbook>',
            )
            book.writestr(
                "xl/_rels/workbook.xml.rels", links(*(("worksheet", f"worksheets/{s}.xml") for s in sheets))
            )
            for sheet, cells in sheets.items():
                if isinstance(cells, list):
                    cells = {
                        f"{c}{n}": v
                        for n, one in enumerate(cells, 1)
                        for c, v in zip("ABCDEFGH", one, strict=False)
                    }
                rows = "".join(row(*cell) for cell in cells.items())
                book.writestr(
                    f"xl/worksheets/{sheet}.xml",
                    f"<worksheet {main}><sheetData>{rows}</sheetData></worksheet>",
                )
        return write(name, file.getvalue())

    return save
