fleetmark_library(fleetmark_analysis
  SOURCES causes.cc changes.cc compare.cc estimate.cc faults.cc figures.cc outliers.cc pairs.cc
    peers.cc snapshot.cc
  LINK fleetmark_analysis_proto fleetmark_common fleetmark_statistics)
