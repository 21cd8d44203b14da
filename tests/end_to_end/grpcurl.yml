channels:
  - conda-forge
  - nodefaults
dependencies:
  - grpcurl
