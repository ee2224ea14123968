import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svct_tools.errors import SvctError
from svct_tools.formats.scans.angles import parse_angles
from svct_tools.formats.scans.sinograms import open_scan

BODY = "5,1,7\n2,9,4\n8,3,6\n1,7,2\n"
VALUES = np.array([[5, 1, 7], [2, 9, 4], [8, 3, 6], [1, 7, 2]], float)


def scan_of(folder, text):
    (folder / "a.csv").write_bytes(text.encode())
    return open_scan(folder / "a.csv")


def with_first_column(labels):
    return "".join(f"{a},{line}\n" for a, line in zip(labels, BODY.split(), strict=True))


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    seed=st.integers(0, 999),
    shape=st.tuples(st.integers(4, 9), st.integers(4, 9)),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,", "|.", ",,"]),
    style=st.sampled_from(["{:.2f}", "{:.6e}", "{:g}", "{:.0f}"]),
    header=st.sampled_from([None, "names", "numbers"]),
    first=st.sampled_from([None, "index", "angle", "text"]),
    title=st.sampled_from(["", "\ufeff", "Scan 7, 2024-01-02\n\n", "# run 3; 80 kV\n", "4 4\n"]),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    trailing=st.booleans(),
)
def test_a_table_reads_the_same_however_it_is_saved(
    tmp_path_factory, seed, shape, marks, style, header, first, title, ending, trailing
):
    separator, decimal = marks
    numbers = np.random.default_rng(seed).normal(0, 2000, shape)
    cells = [[style.format(value) for value in row] for row in numbers]
    expected = np.array(cells, float)
    angles = np.arange(shape[0]) * 180 / shape[0]
    rows = [[f"d{i}" if header == "names" else str(i) for i in range(shape[1])]] * bool(header)
    rows += cells
    if first:
        corner = {"index": "index", "angle": "angle", "text": "view"}[first]
        labels = {"index": range(shape[0]), "angle": angles, "text": "abcdefghi"[: shape[0]]}[first]
        labels = [corner] * bool(header) + list(map(str, labels))
        rows = [[label, *row] for label, row in zip(labels, rows, strict=True)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending)
    writer.writerows([cell.replace(".", decimal) for cell in row] + [""] * trailing for row in rows)

    scan = scan_of(tmp_path_factory.mktemp("table"), title + text.getvalue())
    np.testing.assert_array_equal(scan.data[...], expected)
    if first == "angle":
        np.testing.assert_allclose(scan.angles, angles)
        assert scan.axes == "vd"
    else:
        assert scan.angles is None


@pytest.mark.parametrize(
    "text",
    [
        ",0,1,2\n" + with_first_column(range(4)),
        with_first_column(["", "", "", ""]),
        "4 3\n" + BODY.replace(",", " "),
        "# a,b,c\n" + BODY + "# end\n",
        "d2,d0,d1,remark\n7,5,1,ok\n4,2,9,ok\n6,8,3,ok\n2,1,7,ok\n",
        "view,a,b,c\n" + with_first_column([3, 9, 4, 7]) + "Total,16,20,19\n",
    ],
)
def test_labels_are_not_data(tmp_path, text):
    np.testing.assert_array_equal(scan_of(tmp_path, text).data[...], VALUES)


def test_angles_may_head_the_columns(tmp_path):
    scan = scan_of(tmp_path, "0,45,90,135\n5,2,8,1\n1,9,3,7\n7,4,6,2\n")
    np.testing.assert_array_equal(scan.data[...], VALUES.T)
    assert (scan.axes, scan.angle_unit, list(scan.angles)) == ("dv", "degrees", [0, 45, 90, 135])


@pytest.mark.parametrize("cell", ["", "n/a", "#N/A", "NaN"])
@pytest.mark.parametrize("at", [(0, 0), (0, 2), (3, 0), (3, 2)])
def test_a_missing_cell_is_nan_in_its_place(tmp_path, cell, at):
    cells, expected = VALUES.astype(object), VALUES.copy()
    cells[at], expected[at] = cell, np.nan
    text = "\n".join(",".join(map(str, row)) for row in cells)
    np.testing.assert_array_equal(scan_of(tmp_path, text).data[...], expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#DIV/0!" + BODY[1:], "Line 1 .* '#DIV/0!'"),
        ("about " + BODY, "Line 1 .* 'about 5'"),
        (BODY + "about 1,2,3\n", "Line 5 .* 'about 1'"),
        (BODY + "4,5", "Line 5 .* 2 values where others have 3"),
        ("1,234\t5,678\n9,100\t2,500\n", "'1,234', which could have decimals or thousands"),
        ("1,5;2,5\n3.5;4,5\n", "Line 2 .* '3.5'"),
        (with_first_column([10, 20, 30, 40]), "first column .* from 10 to 40"),
        ("a,b,c\n", "no table of numbers"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(SvctError, match=cause):
        scan_of(tmp_path, text)


@pytest.mark.parametrize(
    ("spec", "angles", "unit"),
    [
        ("0:180:4", [0, 45, 90, 135], None),
        ("-90:90:2deg", [-90, 0], "degrees"),
        ("0, 0.5, 1e0 rad", [0, 0.5, 1], "radians"),
        ("30°", [30], "degrees"),
        (",".join(map(str, range(200))), list(range(200)), None),
    ],
)
def test_angle_ranges_and_lists(spec, angles, unit):
    parsed, stated = parse_angles(spec)
    assert (list(parsed), stated) == (angles, unit)


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("0\n22.5\n45\n", None),
        ("0, 22.5, 45", None),
        ("Angle (°)\n0\n22.5\n45\n", "degrees"),
        ("Winkel (°)\n0\n22,5\n45\n", "degrees"),
        ("# 2018-06-20\nExported 2018-06-20 12:00:59\nview,angle\n0,0\n1,22.5\n2,45\n", None),
        ("view;theta_rad\n1;0\n2;22,5\n3;45\n", "radians"),
    ],
)
def test_angle_files(tmp_path, text, unit):
    (tmp_path / "a.txt").write_bytes(text.encode())
    parsed, stated = parse_angles(str(tmp_path / "a.txt"))
    assert (list(parsed), stated) == ([0, 22.5, 45], unit)


@pytest.mark.parametrize("cell", ["n/a", "#REF!", "0°", "0 deg", "O.5", "1O", "'0"])
@pytest.mark.parametrize("text", ["{}\n15\n30\n", "angle\n{}\n15\n30\n", "15\n30\n{}\n"])
def test_a_spoilt_angle_at_either_end_is_not_dropped(tmp_path, text, cell):
    (tmp_path / "a.txt").write_text(text.format(cell))
    with pytest.raises(SvctError, match=r"where a number should be|empty, NaN"):
        parse_angles(str(tmp_path / "a.txt"))


@pytest.mark.parametrize(
    "text", ["view,angle\n0,0°\n1,15°\n2,30°\n", "1,a.tif\n2,b.tif\n3,c.tif\n", "index\n0\n1\n2\n"]
)
def test_an_index_is_not_taken_for_the_angles(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(SvctError, match="no column of angles"):
        parse_angles(str(tmp_path / "a.csv"))


def test_two_whole_numbers_are_never_read_as_one_decimal(tmp_path):
    path, rows = tmp_path / "a.csv", "0,0\n1,15\n2,30\n"
    path.write_text("Exported 2018-06-20; 12:00:59\nview,angle\n" + rows)
    assert list(parse_angles(str(path))[0]) == [0, 15, 30]
    path.write_text("Exported 2018-06-20; 12:00:59\n" + rows)
    with pytest.raises(SvctError, match="not one list of angles"):
        parse_angles(str(path))


def test_text_is_read_as_utf8(tmp_path):
    (tmp_path / "a.csv").write_text("µCT\n" + BODY, "cp1252")
    np.testing.assert_array_equal(open_scan(tmp_path / "a.csv").data[...], VALUES)
    (tmp_path / "a.csv").write_text(BODY, "utf-16")
    with pytest.raises(SvctError, match="Save it as UTF-8"):
        open_scan(tmp_path / "a.csv")


def test_a_suffix_states_a_files_unit(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(3)[:, None])
    parsed, stated = parse_angles(f"{tmp_path}/a.npy:deg")
    assert (list(parsed), stated) == ([0, 1, 2], "degrees")


@pytest.mark.parametrize(
    "spec", ["", "absent.txt", "0:180", "0:180:0", "0:180:1.5", "0:0:4", "0:1:99999999999", "1,nan"]
)
def test_bad_angles_are_refused(spec):
    with pytest.raises(SvctError, match="--angles"):
        parse_angles(spec)
