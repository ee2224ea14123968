"""ASTRA on the CPU, with its data linked and its algorithms made once, as it advises for loops."""

import astra
import numpy as np
import torch


class Astra:
    def __init__(self, geometry, fan_kind="line"):
        volume = astra.create_vol_geom(geometry.size)
        rays, kind = (1, geometry.detectors, np.array(geometry.angles)), "linear"
        if geometry.source:
            beam = astra.create_proj_geom("fanflat", *rays, geometry.source, 0)
            kind = f"{fan_kind}_fanflat"
        else:
            beam = astra.create_proj_geom("parallel", *rays)
        self._image = np.zeros((geometry.size, geometry.size), np.float32)
        self._sinogram = np.zeros((geometry.views, geometry.detectors), np.float32)
        image = astra.data2d.link("-vol", volume, self._image)
        common = {
            "ProjectorId": astra.create_projector(kind, beam, volume),
            "ProjectionDataId": astra.data2d.link("-sino", beam, self._sinogram),
        }
        roles = {"FP": "VolumeDataId", "BP": "ReconstructionDataId", "FBP": "ReconstructionDataId"}
        if geometry.source:
            del roles["FBP"]  # It has none for a fan on a CPU.
        self._algorithms = {
            name: astra.algorithm.create(astra.astra_dict(name) | common | {role: image})
            for name, role in roles.items()
        }

    def __call__(self, x):
        return self._run("FP", x, self._image, self._sinogram)

    def T(self, y):
        return self._run("BP", y, self._sinogram, self._image)

    def fbp(self, y):
        return self._run("FBP", y, self._sinogram, self._image)

    def _run(self, name, batch, source, target):
        results = np.empty((len(batch), *target.shape), np.float32)
        for item, result in zip(batch.numpy(), results, strict=True):
            source[:] = item
            astra.algorithm.run(self._algorithms[name])
            result[:] = target
        return torch.from_numpy(results)
