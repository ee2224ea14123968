"""From what a file states about a scan to corrected sinograms. Begin with `steps.py`."""
