#pragma once

#include <cerrno>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "tests/end_to_end/programs.h"
#include "worker/daemon/host.h"

namespace fleetmark {

// A /sys, a /dev and an environment. Its bus starts with a bridge and a console adapter.
class MadeUpHost {
 public:
  MadeUpHost() {
    AddFunction("0000:00:00.0", "0x8086", "0x060000", "");
    AddFunction("0000:03:00.0", "0x1a03", "0x030000", "ast");
  }

  // Returns its folder.
  std::string AddFunction(const std::string& address, const std::string& vendor,
                          const std::string& pci_class, const std::string& driver) {
    const std::string folder = "sys/bus/pci/devices/" + address;
    files.Write(folder + "/vendor", vendor + "\n");
    files.Write(folder + "/device", "0x2330\n");
    files.Write(folder + "/class", pci_class + "\n");
    if (!driver.empty()) {
      std::filesystem::create_symlink("../../drivers/" + driver, files / (folder + "/driver"));
    }
    return folder;
  }

  // A card whose driver is loaded has a device file.
  void AddNvidia(const std::string& address, bool with_driver = true) {
    AddFunction(address, "0x10de", "0x030200", with_driver ? "nvidia" : "");
    if (with_driver) files.Write("dev/nvidia" + std::to_string(minors_++), "");
  }

  HostAccess Access() const {
    return {.root = files.path(),
            .variable = [this](const char* name) -> std::optional<std::string> {
              if (!variables.contains(name)) return std::nullopt;
              return variables.at(name);
            },
            .try_access =
                [this](const std::filesystem::path& file) {
                  if (refusals.contains(file.filename())) return refusals.at(file.filename());
                  return std::filesystem::exists(file) ? 0 : ENOENT;
                }};
  }

  ScratchFolder files;
  std::map<std::string, std::string> variables;
  // From a device file's name to an errno.
  std::map<std::string, int> refusals;

 private:
  int minors_ = 0;
};

}  // namespace fleetmark
