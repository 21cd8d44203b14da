channels: [conda-forge, nodefaults]
dependencies:
  - cuda-version=12.9
  - cuda-cccl
  - cuda-cudart-static
  - cuda-nvcc-impl
  - cuda-nvml-dev
  - cuda-nvtx-dev
  - libcublas-dev
  - libcusparse-dev
