// Shared libraries that are loaded while the program runs.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace shapesat::backend {

class Library {
 public:
  /// Nothing if it cannot be loaded. Unless it is loaded `for_good`, it goes with its last copy.
  [[nodiscard]] static std::optional<Library> open(const std::string& file, bool for_good = false);
  /// `lib<name>.so` of the CUDA Toolkit, in the newest version that is not newer than `major`. It
  /// is sought on the loader's path, and then under `$CUDA_HOME`, `$CUDA_PATH` and
  /// `/usr/local/cuda`. Throws `Unavailable`.
  [[nodiscard]] static Library open_toolkit(const std::string& name, int major);

  /// Loads `file` for good if it lies in this library's folder, which the loader may not search.
  void load_neighbour(const std::string& file) const;

  /// Throws `Unavailable` if there is no such function.
  [[nodiscard]] void* address(const std::string& function) const;

 private:
  Library(std::string file, void* handle);

  std::string file_;
  std::shared_ptr<void> handle_;
};

/// A C function of a library that returns a status, which is 0 for success.
template <class... Arguments>
class Function {
 public:
  Function(const Library& library, const char* name)
      : name_(name), function_(reinterpret_cast<int (*)(Arguments...)>(library.address(name))) {}

  [[nodiscard]] const char* name() const { return name_; }
  int operator()(Arguments... arguments) const { return function_(arguments...); }

 private:
  const char* name_;
  int (*function_)(Arguments...);
};

}  // namespace shapesat::backend
