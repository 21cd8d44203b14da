channels: [conda-forge, nodefaults]
dependencies:
  - cuda-version=13.0
  - cuda-cccl
  - cuda-cudart-static
  - cuda-nvcc-impl
  - cuda-nvtx-dev
  - libcublas-dev
  - libcusparse-dev
