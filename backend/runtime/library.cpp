#include "backend/runtime/library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "backend/runtime/device.h"

namespace shapesat::backend {
namespace {

/// The first with all the functions that are used.
constexpr int kOldestToolkit = 12;

namespace fs = std::filesystem;

std::mutex package_mutex;
std::vector<fs::path> package_folders;

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code ignored;
  return {fs::directory_iterator(folder, ignored), {}};
}

/// The empty path stands for the loader's own.
std::vector<fs::path> toolkit_folders() {
  std::vector<fs::path> folders{""};
  const std::array<const char*, 3> roots{std::getenv("CUDA_HOME"), std::getenv("CUDA_PATH"),
                                         "/usr/local/cuda"};
  for (const char* root : roots) {
    if (root != nullptr && *root != '\0')
      folders.insert(folders.end(), {fs::path(root) / "lib64", fs::path(root) / "lib"});
  }
  std::vector<fs::path> packages;
  {
    const std::scoped_lock lock(package_mutex);
    packages = package_folders;
  }
  // pip puts the program in its package, or in the `bin` of an environment.
  std::error_code ignored;
  const fs::path prefix =
      "/" / fs::read_symlink("/proc/self/exe", ignored).parent_path().parent_path();
  packages.push_back(prefix);
  for (const fs::path& entry : entries_of(prefix / "lib")) {
    if (entry.filename().string().starts_with("python3"))
      packages.push_back(entry / "site-packages");
  }
  for (const fs::path& folder : packages) {
    for (const fs::path& package : entries_of(folder / "nvidia"))
      folders.push_back(package / "lib");
  }
  return folders;
}

}  // namespace

Library::Library(std::string file, void* handle)
    : file_(std::move(file)), handle_(handle, &dlclose) {}

std::optional<Library> Library::open(const std::string& file, bool for_good) {
  void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | (for_good ? RTLD_NODELETE : 0));
  if (handle == nullptr) return std::nullopt;
  return Library(file, handle);
}

void Library::set_package_folders(std::vector<fs::path> folders) {
  const std::scoped_lock lock(package_mutex);
  package_folders = std::move(folders);
}

Library Library::open_toolkit(const std::string& name, int major,
                              const std::function<bool(const Library&)>& suits) {
  std::optional<Library> unsuited;
  for (const fs::path& folder : toolkit_folders()) {
    for (int version = major; version >= kOldestToolkit; --version) {
      auto library = open(folder / fmt::format("lib{}.so.{}", name, version), true);
      if (library && (!suits || suits(*library))) return *std::move(library);
      if (!unsuited) unsuited = std::move(library);
    }
  }
  if (unsuited) return *std::move(unsuited);
  throw Unavailable(
      fmt::format("lib{}.so was not found in a version from {} to {}: install the CUDA Toolkit, or "
                  "set CUDA_HOME",
                  name, kOldestToolkit, major));
}

void Library::load_neighbour(const std::string& file) const {
  // A library that was loaded before is found by its bare name, wherever it lies.
  std::array<char, PATH_MAX> folder{};
  if (dlinfo(handle_.get(), RTLD_DI_ORIGIN, folder.data()) == 0)
    static_cast<void>(open(fs::path(folder.data()) / file, true));
}

bool Library::has(const char* function) const { return dlsym(handle_.get(), function) != nullptr; }

void* Library::address(const std::string& function) const {
  void* found = dlsym(handle_.get(), function.c_str());
  if (found == nullptr) throw Unavailable(fmt::format("{} has no function {}", file_, function));
  return found;
}

}  // namespace shapesat::backend
