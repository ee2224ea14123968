"""What a file states about its scan, as defaults for the user's options."""

from dataclasses import replace

from svct_tools.formats.scans.raw_scan import RawScan
from svct_tools.scan.options import ScanOptions
from svct_tools.store.recipe import Recipe


def recorded_options(raw: RawScan, options: ScanOptions) -> ScanOptions:
    """Exported sinograms have been corrected already, so nothing is estimated a second time."""
    stated: dict = {"pixel_size": raw.exported and raw.exported.pixel_size}
    stated["sigma_y"] = None if options.bin else raw.sigma_y
    if record := raw.whole_record:
        stated |= {
            "center": record["center"],
            "values": record.get("values") or "integrals",
            "scale": record.get("scale") or 1.0,
            "dead": record.get("dead") or [],
            "align": False,
        }
        if source := record.get("source"):
            stated["sense"] = "forward"
            stated["source_to_axis"] = source * (options.pixel_size or stated["pixel_size"] or 1)
        options = replace(options, keep_stripes=True)
    unset = {name: value for name, value in stated.items() if getattr(options, name) is None}
    return replace(options, **unset)


def recorded_sources(raw: RawScan) -> dict[str, str]:
    """A record beside the file is no part of its fingerprint, and people edit it."""
    if raw.exported is None:
        return {}
    return {"export": Recipe("export", raw.exported.record | {"mm": raw.exported.pixel_size}).id}
