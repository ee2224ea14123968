import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from scipy import stats

from svct_tools.cli.pipes import text_width
from svct_tools.errors import SvctError
from svct_tools.metrics import verdict
from svct_tools.metrics.distances import kernel_distance
from svct_tools.metrics.extractors import EXTRACTORS
from svct_tools.metrics.scores import Score, summarise
from svct_tools.report.cells import place
from svct_tools.report.figure_scores import scores_figure
from svct_tools.report.records import MIN_IMAGES, format_figure, parse_records
from svct_tools.report.summary import summary
from svct_tools.report.table import csv_rows, csv_table, latex_table, markdown_table, terminal_table
from svct_tools.report.table_layout import SHORT_VERDICTS, lay_out

PUBLISHED = Path(__file__).parents[2] / "docs/results"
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


def scored(method, key, values, patients=(0,) * 8, **changes):
    pairs = zip(values, patients, strict=True)
    scores = [Score([False], patient=int(patient), **{key: value}) for value, patient in pairs]
    return summarise(scores) | {"method": method, "views": 6, "experiment": "a"} | changes


def winners(*records):
    return [column.method for column in lay_out(records)[0].columns if column.best]


HARDNESS = np.linspace(20, 30, 8)
JITTER = np.array([0.1, -0.1] * 4)


def test_the_best_of_a_row_is_marked_in_each_format():
    records = [scored("mcg", "psnr", HARDNESS), scored("dps", "psnr", HARDNESS + JITTER + 0.5)]
    assert "*25.5±1.2" in terminal_table(records, 80) and "**25.5±1.2**" in markdown_table(records)
    assert r"\textbf{25.5$\pm$1.2}" in latex_table(records)


def test_a_best_is_marked_where_a_paired_t_test_finds_one():
    marked = []
    for gain in np.random.default_rng(0).normal(0.7, 1, (40, 8)):
        found = winners(scored("a", "psnr", HARDNESS + gain), scored("b", "psnr", HARDNESS))
        assert bool(found) == (stats.ttest_1samp(gain, 0).pvalue < 0.05)
        marked += found
    assert 5 < marked.count("a") == len(marked) < 35


def test_a_best_must_beat_every_rival_in_one_experiment():
    worst, high = scored("c", "psnr", HARDNESS), HARDNESS + JITTER + 5
    assert winners(scored("a", "psnr", high), worst) == ["a"]
    assert not winners(scored("a", "psnr", high), scored("b", "psnr", HARDNESS + 4.99), worst)
    assert not winners(scored("a", "psnr", high, diverged=1), worst)
    assert not winners(record(psnr=40.0), record("mcg"))
    elsewhere = [scored("a", "psnr", high, experiment="b"), worst]
    assert not winners(*elsewhere) and "different truths" in terminal_table(elsewhere, 100)


def test_figures_equally_far_from_one_on_either_side_have_no_best():
    def beside_low(nmc):
        return winners(scored("low", "nmc", 0.8 + JITTER / 4), scored("high", "nmc", nmc + JITTER))

    assert (beside_low(1.05), beside_low(1.24), beside_low(1.6)) == (["high"], [], ["low"])


def test_slices_of_one_patient_count_once():
    gain = np.repeat([3.0, -1.0, 2.0], 10)
    for patients, expected in ((np.zeros(30), ["a"]), (np.repeat([4, 7, 9], 10), [])):
        a, b = scored("a", "psnr", 20 + gain, patients), scored("b", "psnr", [20] * 30, patients)
        assert winners(a, b) == expected


def test_a_narrow_terminal_keeps_rivals_side_by_side():
    text = terminal_table([record(method) for method in METHODS], 80)
    assert [line.count("27.5±0.3") for line in text.splitlines() if "27.5" in line] == [5]


@pytest.mark.parametrize("style", ["terminal", "markdown", "csv", "latex"])
def test_too_few_images_have_no_frechet_distance(svct, style):
    few, many = (
        svct("table", "--format", style, stdin=json.dumps(record(n=n))).stdout for n in (384, 385)
    )
    assert "412" in many and "412" not in few and "530" not in few and "0.31" in few


def test_three_images_have_no_standard_error():
    assert "±" not in terminal_table([record(n=3)], 100)


def test_the_least_images_follow_from_the_networks():
    for extractor in EXTRACTORS.values():
        for key, distance in extractor.distances.items():
            assert MIN_IMAGES[key] == (
                4 if distance is kernel_distance else extractor.dimension + 1
            )


def test_a_csv_is_read_back(svct, tmp_path):
    records = [
        record("dps", views, n=400, dataset="=1", options={"rule": rule}, tuned={"weight": views})
        for views in (6, 18)
        for rule in ("literal", "bounded")
    ]
    saved = tmp_path / "table.CSV"
    saved.write_text("\ufeff" + csv_table(records).replace("\n", "\r\n") + ",,\r\n")
    assert svct("table", saved).stdout == terminal_table(records, text_width())
    assert svct("table", saved, "--format", "csv").stdout == csv_table(records)
    saved.write_text(csv_table(records).replace(",", ";"))
    assert "commas" in svct("table", saved, fails=True).stderr
    saved.write_text(csv_table(records).replace("27.512", "high"))
    assert "line 2: 'psnr'" in svct("table", saved, fails=True).stderr


@pytest.mark.parametrize("path", sorted(PUBLISHED.glob("*.csv")), ids=lambda path: path.name)
def test_the_published_files_go_through_svct_table(svct, path):
    def figures(text):
        return sorted((row["nmc"], row["options"]) for row in csv.DictReader(io.StringIO(text)))

    assert figures(svct("table", path, "--format", "csv").stdout) == figures(path.read_text())
    assert "NMC" in svct("table", path).stdout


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
