"""Tables as spreadsheets save them, and as they will open ours."""

import csv

import pytest

from adapters.reports.sheet import write_sheet
from adapters.reports.truth import read_hit_miss, read_truth
from agent.validation.trials import Truth
from detector.choices import SizeAxis
from detector.errors import InputError

PLAIN = "size,hit\n0.5,0\n1.25,1\n2,1\n"


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "size;hit\n0,5;0\n1,25;1\n2;1\n",
        'size,hit\n"0,5",0\n"1,25",1\n2,1',
        "Size\tHIT\t\n0.5\tMiss\t\n1.25\tHit\t\n2\thit\t\n",
        "sep=;\nTrial of May, size and hit;;\n;;\nid;Hit;Size\n"
        "a;FALSE;5,0E-01\n;;\nb;TRUE;1,25\n\nc;1,0;2\n",
        '"size", "hit"\n 0.5, 0\n1.25 , 1\n2,1\n',
    ],
)
def test_hits_and_misses_are_read_however_they_are_saved(tmp_path, text):
    (path := tmp_path / "t.csv").write_bytes(text.encode())
    pod = read_hit_miss(path, "size", "hit", SizeAxis.LOG)
    assert (pod.sizes.tolist(), pod.hits.tolist()) == ([0.5, 1.25, 2], [False, True, True])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"size,hit\n0,5,1\n", "line 2: has more cells"),
        (b"size;hit\n1.200;1\n0,5;0\n", "line 3: size has points and commas"),
        (b"size,hit\n2 mm,1\n", "line 2: size is '2 mm'"),
        (b"size,hit\nnan,1\n", "no plain number"),
        (b"size,hit\n0,1\n", "above 0"),
        (b"size,hit\n1,\n", "line 2: hit is ''"),
        (b'size,hit,note\n1,1,"open\n2,0,x\n', "quote"),
        (b"length,hit\n1,1\n", 'no line names the columns "size" and "hit"'),
        (b"size,hit,Size\n1,1,2\n", "two columns"),
        (b"size,hit\n", "no rows"),
        (PLAIN.encode("utf-16"), "CSV UTF-8"),
        (b"PK\x03\x04\x14\0", "workbook"),
    ],
)
def test_wrong_table_names_the_cause(tmp_path, content, message):
    (path := tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=rf"t\.csv: .*{message}"):
        read_hit_miss(path, "size", "hit", SizeAxis.LOG)


def test_dispositions_keep_their_ids_as_text(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "Part ID;Disposition;Size (mm)\n007;NOK;1,5\n7;Good;0\n"
    )
    assert read_truth(path) == {"007": Truth(True, None, 1.5, "mm"), "7": Truth(False, unit="mm")}
    path.write_text("part,disposition\nA,good\nA,bad\n")
    with pytest.raises(InputError, match="line 3: an earlier line says otherwise"):
        read_truth(path)


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@A", " =1", "\t=1", "a;=1", 'a;"=1', "a\n=1"]
)
@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_exported_cell_is_a_formula(tmp_path, text, delimiter):
    write_sheet(path := tmp_path / "t.csv", ["n", "id"], [{"n": 1, "id": text}])
    with path.open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
