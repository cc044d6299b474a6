"""The text of a Word file."""

import io
import zipfile

import docx
from docx.table import Table

MAX_UNPACKED_BYTES = 100_000_000


def word_text(data: bytes, name: str) -> str:
    """A line a paragraph. A table's cells are parted by tabs."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size <= MAX_UNPACKED_BYTES:
            lines = []
            for part in docx.Document(io.BytesIO(data)).iter_inner_content():
                if isinstance(part, Table):
                    lines += ["\t".join(" ".join(cell.text.split()) for cell in row.cells) for row in part.rows]
                else:  # Its own `text` leaves out tracked insertions.
                    lines.append("".join(run.text for run in part._p.xpath("./w:r | ./*[not(self::w:moveFrom)]//w:r")))
            return "\n".join(lines)
    except Exception as error:  # Zip, XML and Word each fail in their own ways.
        raise ValueError(f"{name} is a workbook, or a damaged or locked Word file; save it as .docx or text") from error
    raise ValueError(f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 1_000_000} MB")
