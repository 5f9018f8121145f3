"""gpusim's own trace format, `.gpusim`.

    magic, version | chunks of blocks | catalogue | the catalogue's offset

Each chunk and the catalogue is one zstd frame with a checksum. The file holds numbers and JSON only.
"""

from gpusim.trace.native.reader import NativeKernel, read_native
from gpusim.trace.native.writer import write_native

__all__ = ["NativeKernel", "read_native", "write_native"]
