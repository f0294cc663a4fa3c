#include "backend/runtime/library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>
#include <utility>

#include "backend/runtime/device.h"

namespace shapesat::backend {
namespace {

/// The first with all the functions that are used.
constexpr int kOldestToolkit = 12;

}  // namespace

Library::Library(std::string file, void* handle)
    : file_(std::move(file)), handle_(handle, &dlclose) {}

std::optional<Library> Library::open(const std::string& file, bool for_good) {
  void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | (for_good ? RTLD_NODELETE : 0));
  if (handle == nullptr) return std::nullopt;
  return Library(file, handle);
}

Library Library::open_toolkit(const std::string& name, int major) {
  std::vector<std::string> folders{""};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const char* root = std::getenv(variable);
    if (root != nullptr && *root != '\0') folders.push_back(std::string(root) + "/lib64/");
  }
  folders.emplace_back("/usr/local/cuda/lib64/");
  for (const std::string& folder : folders) {
    for (int version = major; version >= kOldestToolkit; --version) {
      auto library = open(fmt::format("{}lib{}.so.{}", folder, name, version), true);
      if (library) return *std::move(library);
    }
  }
  throw Unavailable(
      fmt::format("lib{}.so was not found in a version from {} to {}: install the CUDA Toolkit, or "
                  "set CUDA_HOME",
                  name, kOldestToolkit, major));
}

void Library::load_neighbour(const std::string& file) const {
  static_cast<void>(open(file_.substr(0, file_.rfind('/') + 1) + file, true));
}

void* Library::address(const std::string& function) const {
  void* found = dlsym(handle_.get(), function.c_str());
  if (found == nullptr) throw Unavailable(fmt::format("{} has no function {}", file_, function));
  return found;
}

}  // namespace shapesat::backend
