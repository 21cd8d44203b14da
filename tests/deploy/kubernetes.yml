channels:
  - conda-forge
  - nodefaults
dependencies:
  - etcd
  - kubernetes-client=1.34
  - kubernetes-server=1.34
