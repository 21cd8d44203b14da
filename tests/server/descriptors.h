// Every proto in the source tree, as protoc reads it.
#pragma once

#include <fstream>

#include "google/protobuf/descriptor.pb.h"

namespace fleetmark {

inline google::protobuf::FileDescriptorSet ReadDescriptors() {
  std::ifstream file(FLEETMARK_BUILD_DIR "/tests/server/descriptors.pb", std::ios::binary);
  google::protobuf::FileDescriptorSet descriptors;
  descriptors.ParseFromIstream(&file);
  return descriptors;
}

}  // namespace fleetmark
