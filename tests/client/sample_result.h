// A result with every kind of field set, for tests of the output formats.
#pragma once

#include <gtest/gtest.h>

#include <string>

#include "fleetmark/v1/types.pb.h"
#include "google/protobuf/text_format.h"

namespace fleetmark {

template <class Message>
Message FromText(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

inline v1::Result SampleResult() {
  return FromText<v1::Result>(R"pb(
    id: 1207
    job: 42
    sequence: 3
    time { seconds: 1772357400 nanos: 250000000 }
    node: "gpu001"
    tag: "rev-7"
    source: "fleetmark"
    labels { key: "rack" value: "7" }
    device {
      id: "GPU-5f1c"
      index: 0
      model: "NVIDIA H100 80GB HBM3"
      kind: KIND_GPU
      pci_address: "0000:3b:00.0"
      driver: "580.65.06"
      vbios: "96.00.74"
    }
    point {
      kernel: "gemm"
      variant: "vendor"
      backend: "cuda"
      precision: "f32"
      size { extents: [ 8192, 4096, 64 ] }
      mode: MODE_SOAK
    }
    outcome {
      verdict: VERDICT_OK
      timing {
        samples: 2
        median_s: 0.021300000000000003
        min_s: 0.02
        max_s: 0.0226
        mean_s: 0.0213
        stddev_s: 0.000213
        median_low_s: 0.0211
        median_high_s: 0.021526
        launches_per_sample: 1
        samples_s: [ 0.02, 0.022600000000000002 ]
      }
      bytes: 805306368
      flops: 9007199254740993
      gb_per_s: 37.8
      gflop_per_s: 51620.4
      peak_gflop_per_s: 66900
      pct_of_peak: 77.16
      flags: [ "throttled", "noisy" ]
      provenance { method: 1 seed: 18446744073709551615 library: "cuBLAS 13.0" }
      sensors { power_limit_w: 700 temperature_c: 61 throttle_reasons: "power_cap" }
      soak {
        rounds {
          elapsed_s: 1
          median_s: 0.02
          sensors { power_w: 690 }
        }
        sustained_ratio: 0.985
        gflop_per_j: 74.8
      }
    })pb");
}

}  // namespace fleetmark
