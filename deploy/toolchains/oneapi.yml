# Later releases need a TBB that does not load beside the libstdc++ of GCC 13 and older.
channels: [conda-forge, nodefaults]
dependencies:
  - dpcpp_linux-64=2025.1
  - intel-opencl-rt=2025.1
  - tbb=2022.1
