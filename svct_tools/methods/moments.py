"""Moment matching, the default method."""

from svct_tools.methods.declaration import Method

METHOD = Method(
    "svct_tools.sampling.moments:moments",
    "moment matching, which needs no tuning",
    sampler="warm-start",
    revision=3,
    solves_slabs=True,
)
