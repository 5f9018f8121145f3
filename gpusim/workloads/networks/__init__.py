"""Networks: YAML lists of layers over the kernels in models/."""
