import csv
import io
import json
import re

import pytest
from markdown_it import MarkdownIt

from svct_tools.errors import SvctError
from svct_tools.metrics import verdict
from svct_tools.report.cells import place
from svct_tools.report.figure_scores import scores_figure
from svct_tools.report.records import format_figure, parse_records
from svct_tools.report.summary import summary
from svct_tools.report.table import csv_rows, csv_table, latex_table, markdown_table, terminal_table
from svct_tools.report.table_layout import SHORT_VERDICTS, lay_out

METHODS = ["fbp", "mcg", "dps", "pig", "moments"]
VIEWS = [1, 3, 6, 12, 18, 30, 90, 180]
AWKWARD = "=[bold]a|b_c*<i>&%$\\{\x1b[2J\nd"


def record(method="dps", views=6, **changes):
    figures = {"psnr": 27.512, "psnr_se": 0.31, "ssim": 0.7123, "ssim_se": 0.012}
    figures |= {"nmc": 1.0031, "nmc_se": 0.004, "fid": None}
    figures |= {"fd_dinov2": 412.3, "fd_dinov2_se": 23.0, "fd_dinov2_reference": 530.0}
    figures |= {"kd_dinov2": 0.31, "kd_dinov2_se": 0.05, "kd_dinov2_reference": 0.0}
    return {"dataset": "ct", "method": method, "views": views, "n": 16} | figures | changes


@pytest.mark.parametrize(
    ("value", "se", "text"),
    [
        (27.512, 0.31, "27.5±0.3"),
        (27.512, 0.14, "27.51±0.14"),
        (412.3, 23, "412±23"),
        (-0.0001, 0.05, "0.00±0.05"),
        (3.2e9, 1e9, "3.2e+09±1e+09"),
        (1.00312, None, "1.003"),
    ],
)
def test_figures_have_the_digits_that_their_errors_support(value, se, text):
    assert format_figure(value, se) == text


def test_the_layout_is_the_papers():
    records = [record("mcg", 1), record("dps", 1), record("mcg", 180), record(dataset="jet")]
    ct, jet = lay_out(records)
    assert ct.title.startswith("ct (n = 16") and jet.title.startswith("jet")
    assert ct.views == ["180", "1"]
    assert [column.method for column in ct.columns] == 5 * ["mcg"] + 5 * ["dps"]
    assert ct.columns[5] == ("dps", "PSNR", ["", "27.5±0.3"], set())
    assert "FID" not in [column.heading for column in ct.columns]
    assert "FD-DINOv2 530" in ct.notes[-1]


def test_missing_figures_diverged_samples_and_another_n_have_footnotes():
    reasons = {"nmc": "noiseless", "fid": "offline"}
    (block,) = lay_out([record(views=3), record(n=8, diverged=2, nmc=None, unavailable=reasons)])
    notes = "\n".join(block.notes)
    cells = {column.heading: " ".join(column.cells) for column in block.columns}
    diverged, noiseless = (re.search(rf"(\[\d\]) {s}", notes)[1] for s in ("2 of 8", "noiseless"))
    assert diverged in cells["PSNR"] and f"n/a {noiseless}" in cells["NMC"]
    assert "FID n/a: offline" in notes and re.search(r"\] n = 16", notes)


def test_a_method_whose_samples_all_diverged_stays_in_the_table():
    text = terminal_table([record(), {**record("pig"), **dict.fromkeys(list(record())[4:])}], 100)
    assert "pig" in text and "n/a" in text


@pytest.mark.parametrize("width", [40, 80, 100, 120])
def test_five_methods_fit_the_terminal_with_nothing_cut(width):
    text = terminal_table([record(method, p) for method in METHODS for p in VIEWS], width)
    assert max(map(len, text.splitlines())) <= width
    assert all(method in text for method in METHODS)
    assert text.count("27.5±0.3") == text.count("0.31±0.05") == 40


def test_csv_has_a_row_for_each_cell_with_the_json_names_unrounded():
    rows = list(csv.DictReader(io.StringIO(csv_table([record(views=p) for p in (1, 6, 6)]))))
    assert [(row["dataset"], row["views"], row["method"]) for row in rows] == [
        ("ct", "6", "dps"),
        ("ct", "1", "dps"),
    ]
    assert (rows[0]["psnr"], rows[0]["psnr_se"], rows[0]["fid"]) == ("27.512", "0.31", "")


def test_two_different_results_for_one_cell_are_refused():
    with pytest.raises(SvctError, match="--method"):
        csv_table([record(), record(psnr=1.0)])


def test_names_stay_text_in_every_format():
    records = [record(AWKWARD, dataset=AWKWARD)]
    plain = AWKWARD.replace("\x1b", " ").replace("\n", " ")
    assert terminal_table(records, 100).count(plain) == 2

    tokens = MarkdownIt().enable("table").parse(markdown_table(records))
    inline = [child for token in tokens for child in token.children or []]
    assert {child.type for child in inline} == {"text"}
    assert f"{plain} PSNR" in [child.content for child in inline]

    assert list(csv.reader(io.StringIO(csv_table(records))))[1][0] == f"'{plain}"

    escaped = r"a\textbar{}b\_c*\textless{}i\textgreater{}\&\%\$\textbackslash{}\{"
    assert latex_table(records).count(escaped) == 2


def test_latex_rows_fill_the_declared_columns():
    text = latex_table([record("mcg", 1), record("dps", 6)])
    assert r"\begin{tabular}{r|rrrrr|rrrrr}" in text and r"27.5$\pm$0.3" in text
    assert [line.count("&") for line in text.splitlines() if line[:1].isdigit()] == [10, 10]


@pytest.mark.parametrize(
    "line", ["", "dps on ct", "[1]", "{}", json.dumps(record(psnr="high")), '{"n": 1, "meth']
)
def test_anything_but_metrics_is_refused(line):
    with pytest.raises(SvctError, match=r"m\.jsonl.*svct metrics --json"):
        parse_records([line], "m.jsonl")


def test_the_verdicts_that_are_shortened_exist():
    assert set(SHORT_VERDICTS) == {verdict.CONSISTENT, verdict.NOT_FITTING}


def test_results_are_labelled_by_the_options_in_which_they_differ():
    def dps(rule, views, weight):
        return record(views=views, options={"steps": 100, "rule": rule}, tuned={"weight": weight})

    def columns(*records):
        return list(dict.fromkeys(column.method for column in lay_out(records)[0].columns))

    assert columns(dps("literal", 6, 1), dps("literal", 18, 2)) == ["dps"]
    assert columns(dps("literal", 6, 1), dps("bounded", 6, 2), dps("bounded", 18, 3)) == [
        "dps rule=bounded",
        "dps rule=literal",
    ]
    assert columns(dps("literal", 6, 1), dps("literal", 6, 2)) == ["dps weight=1", "dps weight=2"]


def test_different_acquisitions_never_share_a_row():
    limited = record("mcg", acquisition="0° to 90°")
    assert lay_out([record(), limited])[0].views == ["6", "6 (0° to 90°)"]
    (alone,) = lay_out([limited])
    assert alone.views == ["6"] and alone.title.startswith("ct, 0° to 90° (")


def test_the_best_of_a_row_is_marked_in_each_format():
    records = [
        record("mcg", nmc=0.8),
        record(psnr=28.0, nmc=1.21),
        record("pig", psnr=40, diverged=1),
    ]
    records[2]["nmc"] = 1.0
    best = [(c.method, c.heading) for c in lay_out(records, ["psnr", "nmc"])[0].columns if c.best]
    assert best == [("dps", "PSNR"), ("dps", "NMC")]
    assert "*28.0±0.3" in terminal_table(records, 200) and "**28.0±0.3**" in markdown_table(records)
    assert r"\textbf{28.0$\pm$0.3}" in latex_table(records)
    assert "*" not in terminal_table([record(), record("mcg")], 200)


def test_a_large_cost_is_in_plain_numbers():
    slow = record(path="a", samples=1, diverged=0, unavailable={}, evaluations=12800, seconds=123.4)
    assert "12,800 network evaluations and 123 s a sample" in summary(slow, 100)


def test_a_label_over_a_narrow_column_breaks_between_its_words():
    records = [record(options={"coupling": value}) for value in (0.025, 0.05)]
    *lines, _ = terminal_table(records, 100, ["psnr"]).splitlines()[2:]
    assert lines[1].split() == ["|", "coupling=0.025", "|", "coupling=0.05"]
    assert len({line.rindex("|") for line in lines}) == 1


def test_a_legend_of_long_labels_stays_inside_its_plot():
    records = [record("moments", options={"prior": f"lung-{number}"}) for number in range(7)]
    figure = scores_figure(place(records), ["psnr"], "views")
    assert figure.legends[0].get_window_extent().width < figure.bbox.width


@pytest.mark.parametrize("label", ["=1+1", " =1+1", "\t@A1", "\N{NO-BREAK SPACE} -1"])
def test_a_csv_label_stays_text_even_after_spaces(label):
    assert csv_rows([{"method": label}]).splitlines()[1].startswith("'")
