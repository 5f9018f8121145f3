"""The 2:4 pattern of a sparse A, and the metadata that tells the tensor cores about it."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from gpusim.emulator.arrays import Array

# Four bits give the places of two kept elements among four. A 32-bit element counts as two halves.
_CODES: Final = (0b0100, 0b1000, 0b1001, 0b1100, 0b1101, 0b1110)
_WIDE_CODES: Final = (0b0100, 0b1110)


@dataclass(frozen=True, eq=False)
class Sparsity:
    codes: Array  # [batch, row, group of columns]
    element_bytes: int

    @staticmethod
    def random(batch: int, m: int, k: int, element_bytes: int, rng: np.random.Generator) -> "Sparsity":
        choices, group = (_WIDE_CODES, 2) if element_bytes == 4 else (_CODES, 4)
        return Sparsity(rng.choice(np.array(choices, np.uint8), (batch, m, k // group)), element_bytes)

    def dense(self, kept: Array, batch: int, rows: Array) -> Array:
        """Put the zeros back into some rows."""
        codes = self.codes[batch, rows].astype(int)
        wide = self.element_bytes == 4
        places = (codes[..., None] & 3) // 2 if wide else np.stack([codes & 3, codes >> 2], axis=-1)
        groups = np.zeros((*codes.shape, 2 if wide else 4))
        np.put_along_axis(groups, places, kept.reshape(places.shape), axis=-1)
        return groups.reshape(len(rows), -1)

    def metadata(self) -> Array:
        """The codes as words, in the order in which the kernel's ldmatrix hands each thread its own."""
        batch, m, _ = self.codes.shape
        word_bytes = 4 if self.element_bytes == 1 else 2
        packed = np.ascontiguousarray(self.codes[..., 0::2] | self.codes[..., 1::2] << 4)
        words = packed.view(f"<u{word_bytes}")
        # Rows that are eight apart become neighbours, within each group of 32 or 16.
        words = words.reshape(batch, -1, 8 // word_bytes, 8, words.shape[-1]).swapaxes(2, 3)
        # Each 2x2 square is transposed, and pairs of columns are stored one after another.
        return np.ascontiguousarray(words.reshape(batch, m // 2, 2, -1, 2).transpose(0, 3, 1, 4, 2))
