"""`python -m benchmarks.observed ARGUMENT...` is `svct`, and then prints its network passes.

They are the last line, as JSON: for each forward pass its batch, σ, and the number of backward
passes through it.
"""

import atexit
import json

from svct_tools.cli.main import main
from svct_tools.priors.networks import SmallPrior


def observing(forward, passes):
    def observed(prior, x, sigmas):
        record = {"batch": len(x), "sigma": sigmas[0], "backward": 0}
        passes.append(record)

        def count_backward(_):
            record["backward"] += 1

        denoised = forward(prior, x, sigmas)
        if denoised.requires_grad:
            denoised.register_hook(count_backward)
        return denoised

    return observed


if __name__ == "__main__":
    passes = []
    SmallPrior.forward = observing(SmallPrior.forward, passes)
    atexit.register(lambda: print(json.dumps(passes)))
    main()
