"""The plain text that `svct metrics` and `svct compare` print."""

import textwrap

from svct_tools.report.records import (
    DISTANCES,
    HEADINGS,
    PAIRING_CAVEAT,
    Record,
    format_figure,
    full_verdict,
    printable,
)

LABELS = {
    "psnr": "PSNR (dB)",
    "psnr_of_mean": "PSNR of mean",
    **{key: HEADINGS[key] for key in ("ssim", "nmc", "spread_skill")},
    "spread_skill_4": "  4x4 blocks",
    "spread_skill_16": "  16x16 blocks",
    "crps": "CRPS",
    "coverage_50": "50% coverage",
    "coverage_90": "90% coverage",
    "tarp": "TARP",
    **DISTANCES,
    "energy_distance": "Energy distance",
}
LABEL_WIDTH = 16


def summary(record: Record, width: int) -> str:
    """The figures, each beside what a true posterior would give, and the verdict."""
    reasons = record["unavailable"]
    rows = []
    for key, label in LABELS.items():
        if key == "psnr_of_mean" and record["samples"] == 1:
            continue
        if record.get(key) is not None:
            figure = format_figure(record[key], record.get(f"{key}_se"))
            rows.append((label, f"{figure:<15} {_comparison(record, key)}"))
        elif key in reasons:
            rows.append((label, f"n/a: {reasons[key]}"))
        if key == "tarp" and "rank_histogram" in record:
            rows += _rank_histogram(record)
    if record.get("seconds") is not None:
        count = record["evaluations"]
        network = f"{count:,.0f} network evaluations and " if count else ""
        seconds = format(record["seconds"], ".2g" if record["seconds"] < 10 else ",.0f")
        rows.append(("Cost", f"{network}{seconds} s a sample"))
    if record["diverged"]:
        total = record["n"] * record["samples"]
        rows.append(("Diverged", f"{record['diverged']} of {total} samples, left out above"))
    if record.get("verdict"):
        rows.append(("Verdict", full_verdict(record)))
    elif "verdict" in reasons:
        rows.append(("Verdict", f"n/a: {reasons['verdict']}"))
    if any(record.get(f"{key}_reference") is not None for key in HEADINGS):
        rows.append(("Note", PAIRING_CAVEAT))

    lines = [printable(record["path"]), *textwrap.wrap(printable(_description(record)), width)]
    for label, text in rows:
        lines += textwrap.wrap(
            printable(text),
            width,
            initial_indent=f"  {label:<{LABEL_WIDTH}}",
            subsequent_indent=" " * (LABEL_WIDTH + 2),
        )
    return "\n".join(lines) + "\n"


def differences(first: str, second: str, records: list[Record]) -> str:
    """The records of `svct compare`, for the reconstructions of these names."""
    lines = [f"A: {printable(first)}", f"B: {printable(second)}"]
    lines.append(f"  {'':<{LABEL_WIDTH}}{'A':>9} {'B':>9}  {'A - B':<18} 95% interval")
    for record in records:
        interval = _interval(record["low"], record["high"])
        a, b = (format_figure(record[side]) for side in "ab")
        difference = format_figure(record["difference"], record["se"])
        label = LABELS[record["figure"]]
        lines.append(f"  {label:<{LABEL_WIDTH}}{a:>9} {b:>9}  {difference:<18} {interval}")
        if record["figure"] == "energy_distance":
            lines.append("Energy distance from the exact posterior, with its 95% interval:")
            lines += [f"  {side.upper()}: {_from_exact(record, side)}" for side in "ab"]
    return "\n".join(lines)


def _interval(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return "n/a: needs two sinograms"
    return f"{low:.3g} to {high:.3g}" + ("  (includes 0)" if low <= 0 <= high else "")


def _from_exact(record: Record, side: str) -> str:
    if record[side] == 0:
        return "0, since these are the exact samples"
    interval = _interval(record[f"{side}_low"], record[f"{side}_high"])
    return f"{format_figure(record[side])}, {interval}"


def _description(record: Record) -> str:
    parts = [f"{record['method']} on {record['dataset']}"]
    if record.get("group") is not None:
        parts.append(f"group {record['group']}")
    if record["views"] is not None:
        parts.append(f"views = {record['views']}")
    return ", ".join([*parts, f"n = {record['n']}", f"samples = {record['samples']}"])


def _comparison(record: Record, key: str) -> str:
    if (reference := record.get(f"{key}_reference")) is not None:
        return f"two draws of the truth: {format_figure(reference)}"
    if limits := record.get(f"{key}_range"):
        low, high = limits
        flag = "" if low <= record[key] <= high else "  OUTSIDE"
        return f"true posterior: {low:.3f} to {high:.3f}{flag}"
    return ""


def _rank_histogram(record: Record) -> list[tuple[str, str]]:
    def percentages(shares: list[float]) -> str:
        return " ".join(f"{100 * share:<5.1f}" for share in shares)

    lows, highs = zip(*record["rank_histogram_range"], strict=True)
    flag = " OUTSIDE" if "rank_histogram" in record["failed"] else ""
    return [
        ("Ranks (%)", percentages(record["rank_histogram"]) + flag),
        ("  true, from", percentages(list(lows))),
        ("  true, to", percentages(list(highs))),
    ]
