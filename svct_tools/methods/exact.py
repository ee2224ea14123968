"""The true posterior, where it has a closed form."""

from svct_tools.methods.declaration import Method

METHOD = Method(
    "svct_tools.sampling.exact:exact",
    "the true posterior, for a gaussian or mixture prior",
    "sampler",
    sampler=None,
    needs_closed_form=True,
    needs_gradient=False,
)
