"""For an object of one material and air, under a prior whose images are 0 or 1."""

from svct_tools.methods.declaration import Method, Option

METHOD = Method(
    "svct_tools.sampling.binary:binary",
    "annealing within 0 and 1, for one material seen over a short arc",
    "sampler",
    steps=200,
    options={
        "start": Option(float, "The first noise level.", 2.0, least=0.1),
        "reach": Option(float, "How far the data may move D, in its errors.", 3.0, least=0.1),
        "iterations": Option(int, "Of the fit to the data, at each step.", 6, least=1),
    },
)
