"""Compile CUDA, load cubins, execute their SASS on the CPU and record what each warp did."""
