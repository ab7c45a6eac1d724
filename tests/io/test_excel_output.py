import math
import zipfile
from xml.etree import ElementTree

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from deseq_mc.io.outputs import excel

TEXTS = st.text(min_size=1) | st.sampled_from(
    ["=1+1", "SEPT2", "007", " a ", "_x0041_", "</t>&amp;", "a\r\n\0"]
)


def rows_of(path):
    with CalamineWorkbook.from_path(path) as workbook:
        return workbook.get_sheet_by_index(0).to_python()


def as_cell(number):
    if number is None or math.isnan(number):
        return "NA"
    return {math.inf: "Inf", -math.inf: "-Inf"}.get(number, number)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(TEXTS, st.none() | st.floats()), max_size=6))
def test_any_text_and_number_is_read_back(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "any.xlsx"
    schema = pa.schema({"gene": pa.string(), "<p>": pa.float64()})
    excel.write_workbook({"a": pa.table([[row[i] for row in rows] for i in (0, 1)], schema=schema)}, path)
    assert rows_of(path) == [["gene", "<p>"], *([text, as_cell(number)] for text, number in rows)]
    with zipfile.ZipFile(path) as parts:
        sheet = ElementTree.fromstring(parts.read("xl/worksheets/sheet1.xml"))
    assert sheet.find("{*}dimension").get("ref") == f"A1:B{len(rows) + 1}"


def test_blocks_join_up_and_leave_no_trace(tmp_path, monkeypatch):
    table = pa.table({"gene": [f"g{row}" for row in range(50)], **{f"s{i}": [i / 7] * 50 for i in range(30)}})
    excel.write_workbook({"a": table}, tmp_path / "whole.xlsx")
    monkeypatch.setattr(excel, "BLOCK_CELLS", 100)
    excel.write_workbook({"a": table}, tmp_path / "blocks.xlsx")
    assert rows_of(tmp_path / "blocks.xlsx")[1:] == [list(row.values()) for row in table.to_pylist()]
    assert (tmp_path / "blocks.xlsx").read_bytes() == (tmp_path / "whole.xlsx").read_bytes()
