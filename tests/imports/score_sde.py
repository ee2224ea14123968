"""score_sde's NCSN++ as one function, which makes each weight where it first needs it.

So it gives both a checkpoint, under that project's names and in its order, and the score.
"""

import math

import numpy as np
import torch
import torch.nn.functional as F


def fir(x, up=1, down=1, pad=(1, 1)):
    """Put zeros between the pixels, pad, filter with [1, 3, 3, 1], and drop pixels."""
    spread = x.new_zeros(*x.shape[:2], up * x.shape[2], up * x.shape[3])
    spread[..., ::up, ::up] = x
    taps = torch.tensor([1.0, 3, 3, 1]) * up / 8
    return (F.pad(spread, 2 * pad).unfold(2, 4, down).unfold(3, 4, down) @ taps) @ taps


class Reference:
    def __init__(self, nf, ch_mult, blocks, attention, inputs, outputs, channels=1):
        self.nf, self.ch_mult, self.blocks, self.attention = nf, ch_mult, blocks, attention
        self.inputs, self.outputs, self.channels = inputs, outputs, channels
        self.weights = {}

    def checkpoint(self):
        """As their `save_checkpoint` writes it. Only the average holds the right weights."""
        frequencies, *trained = self.weights
        model = {"module.sigmas": torch.tensor(np.geomspace(378, 0.01, 20))}
        model[frequencies] = self.weights[frequencies]
        model |= {name: torch.zeros_like(self.weights[name]) for name in trained}
        return {
            "optimizer": {"param_groups": [{"lr": 2e-4 * np.minimum(9 / 5000, 1.0)}]},
            "model": model,
            "ema": {"decay": 0.999, "shadow_params": [self.weights[name] for name in trained]},
            "step": 9,
        }

    def get(self, name, *shape):
        key = f"module.all_modules.{self.index}.{name}"
        if key not in self.weights:
            self.weights[key] = torch.randn(shape) / math.prod(shape[1:]) ** 0.5
        return self.weights[key]

    def next(self):
        self.index += 1
        return self

    def conv(self, name, x, out, k=3, **options):
        weight = self.get(f"{name}weight", out, x.shape[1], k, k)
        return F.conv2d(x, weight, self.get(f"{name}bias", out), **({"padding": k // 2} | options))

    def dense(self, name, x, out):
        return x @ self.get(f"{name}weight", out, x.shape[1]).T + self.get(f"{name}bias", out)

    def norm(self, name, x):
        c = x.shape[1]
        scale, shift = self.get(f"{name}weight", c), self.get(f"{name}bias", c)
        return F.group_norm(x, min(c // 4, 32), scale, shift, 1e-6)

    def nin(self, i, x):
        c = x.shape[1]
        mixed = torch.einsum("bchw,co->bohw", x, self.get(f"NIN_{i}.W", c, c))
        return mixed + self.get(f"NIN_{i}.b", c)[:, None, None]

    def attend(self, x):
        h = self.next().norm("GroupNorm_0.", x)
        q, k, v = (self.nin(i, h).flatten(2) for i in range(3))
        shares = (q.mT @ k / x.shape[1] ** 0.5).softmax(-1)
        return (x + self.nin(3, (v @ shares.mT).reshape(x.shape))) / 2**0.5

    def block(self, x, t, out=None, **resampling):
        out = out or x.shape[1]
        h = F.silu(self.next().norm("GroupNorm_0.", x))
        if resampling:
            x, h = fir(x, **resampling), fir(h, **resampling)
        h = self.conv("Conv_0.", h, out) + self.dense("Dense_0.", F.silu(t), out)[..., None, None]
        h = self.conv("Conv_1.", F.silu(self.norm("GroupNorm_1.", h)), out)
        if resampling or out != x.shape[1]:
            x = self.conv("Conv_2.", x, out, 1)
        return (x + h) / 2**0.5

    def head(self, h):
        h = F.silu(self.next().norm("", h))
        return self.next().conv("", h, self.channels)

    def __call__(self, x, sigma):
        self.index, last = 0, len(self.ch_mult) - 1
        phase = sigma.log()[:, None] * self.get("W", self.nf) * 2 * math.pi
        t = self.next().dense("", torch.cat([phase.sin(), phase.cos()], 1), 4 * self.nf)
        t = self.next().dense("", F.silu(t), 4 * self.nf)
        pyramid = 2 * x - 1
        hs = [self.next().conv("", pyramid, self.nf)]
        for level, mult in enumerate(self.ch_mult):
            for _ in range(self.blocks):
                h = self.block(hs[-1], t, self.nf * mult)
                hs.append(self.attend(h) if h.shape[-1] in self.attention else h)
            if level < last:
                h = self.block(hs[-1], t, down=2)
                if self.inputs == "input_skip":
                    pyramid = fir(pyramid, down=2)
                    h = h + self.next().conv("Conv_0.", pyramid, h.shape[1], 1)
                elif self.inputs == "residual":
                    padded = fir(pyramid, pad=(2, 2))
                    pyramid = self.next().conv("Conv2d_0.", padded, h.shape[1], stride=2, padding=0)
                    h = pyramid = (pyramid + h) / 2**0.5
                hs.append(h)
        h = self.block(self.attend(self.block(hs[-1], t)), t)
        for level in range(last, -1, -1):
            for _ in range(self.blocks + 1):
                h = self.block(torch.cat([h, hs.pop()], 1), t, self.nf * self.ch_mult[level])
            if h.shape[-1] in self.attention:
                h = self.attend(h)
            if self.outputs == "output_skip":
                pyramid = self.head(h) + (0 if level == last else fir(pyramid, up=2, pad=(2, 1)))
            if level:
                h = self.block(h, t, up=2, pad=(2, 1))
        h = pyramid if self.outputs == "output_skip" else self.head(h)
        return h / sigma[:, None, None, None]
