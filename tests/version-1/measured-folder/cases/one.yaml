source: one.cu
grid: [1, 1, 1]
block: [32, 1, 1]
tags: [tiny]
