"""The manual's links, and the figures that it repeats from the published files."""

import csv
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "docs/results"
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/*.md")]
PAPERS = ("mcg", "dps", "pig")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def records(name, *methods):
    with (RESULTS / f"{name}.csv").open(newline="") as file:
        return [record for record in csv.DictReader(file) if record["method"] in methods]


def table(page, heading):
    """The rows of the first table under a heading, by the names of their columns."""
    lines = re.search(rf"# {heading}\n.*?\n(\|.*?)\n\n", page.read_text(), re.S)[1].splitlines()
    names, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(names, row, strict=True)) for row in rows]


def span(values, digits):
    low, *_, high = sorted(map(float, values))
    return f"{low:.{digits}f} to {high:.{digits}f}"


def passes(cells):
    return f"in {sum(cell['verdict'].startswith('consistent') for cell in cells)} of {len(cells)}"


def headline(link):
    """The README's sentence or row that links to this section."""
    return re.search(rf"{link}\)(.*?)(\|\n|\n\n)", (ROOT / "README.md").read_text(), re.S)[1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_headline_on_patients():
    ours, tv = records("patients", "moments"), records("patients", "tv")
    gains = [float(a["psnr_of_mean"]) - float(b["psnr"]) for a, b in zip(ours, tv, strict=True)]
    row = headline("#real-patients")
    assert f"NMC {span((record['nmc'] for record in ours), 2)}" in row
    assert f"spread-skill {span((record['spread_skill'] for record in ours), 2)}" in row
    assert f"verdict {passes(ours)} " in row and f"{span(gains, 1)} dB above" in row


def test_the_headline_on_table_2():
    ours, row = records("table2", "moments"), headline("#calibration")
    assert f"NMC {span((record['nmc'] for record in ours), 2)}" in row
    assert f"spread-skill {span((record['spread_skill'] for record in ours), 2)}" in row
    assert f"verdict {passes(ours)} " in row
    assert f"three pass {passes(records('table2', *PAPERS))} " in row


def test_the_headlines_on_other_objects():
    slices, row = table(RESULTS / "priors.md", "generic"), headline("#generic")
    gains = [float(cells["Mean of 8 (dB)"]) - float(cells["`tv` (dB)"]) for cells in slices]
    assert f"Spread-skill {span((cells['Spread-skill'] for cells in slices), 2)}" in row
    assert f"{span(gains, 1)} dB above" in row

    scans = table(RESULTS / "scans.md", "Views left out")
    shares = [cells["In the 90% interval, behind the object"].rstrip("%") for cells in scans]
    assert f"{span(shares, 0)}%" in headline("#views-left-out")


def test_the_headline_on_helsinki():
    arcs, scores = table(ROOT / "examples/helsinki/README.md", "Scores")
    by_arc = dict(zip(arcs.values(), scores.values(), strict=True))
    sentence = headline("#scores")
    stated = re.findall(r"\d\.\d\d", sentence)
    assert stated and stated == [by_arc[arc] for arc in re.findall(r"\d+°", sentence)]
