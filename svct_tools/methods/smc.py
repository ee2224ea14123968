"""Twisted sequential Monte Carlo."""

from svct_tools.methods.declaration import Method, Option

METHOD = Method(
    "svct_tools.sampling.smc:smc",
    "particles, for a posterior with several modes; slower",
    "sampler",
    options={"particles": Option(int, "The particles behind each sample.", 16, least=1, most=4096)},
    revision=2,
    least_steps=2,
    copies="particles",
)
