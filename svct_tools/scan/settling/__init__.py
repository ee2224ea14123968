"""The one test that settles what a file leaves open. Begin with `settle.py`."""
