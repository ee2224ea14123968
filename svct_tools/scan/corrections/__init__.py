"""The corrections that each detector row gets on its own. Begin with `row.py`."""
