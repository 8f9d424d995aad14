"""Coarse masks for self-supervised training, made in a data loader's worker processes."""

from multiprocessing import Pool

import numpy as np
import skimage.data
from numpy.typing import NDArray

import fhseg


class CropsWithMasks:
    """Has the two methods that `torch.utils.data.DataLoader` asks for."""

    def __init__(self, photo: NDArray[np.uint8]) -> None:
        self.photo = photo

    def __len__(self) -> int:
        return 16

    def __getitem__(self, index: int) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
        top, left = np.random.default_rng(index).integers(np.subtract(self.photo.shape[:2], 224))
        crop = self.photo[top : top + 224, left : left + 224]
        # The loader's processes fill the cores, so each call takes one thread.
        return crop, fhseg.segment(crop, k=1000, min_size=1000, color="euclidean", threads=1)


if __name__ == "__main__":
    dataset = CropsWithMasks(skimage.data.astronaut())
    with Pool(2) as workers:
        samples = workers.map(dataset.__getitem__, range(len(dataset)))
    print("regions per crop:", [int(masks.max()) for _, masks in samples])
