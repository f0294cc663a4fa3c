// Shared libraries that are loaded while the program runs.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace shapesat::backend {

class Library {
 public:
  /// Nothing if it cannot be loaded. Unless it is loaded `for_good`, it goes with its last copy.
  [[nodiscard]] static std::optional<Library> open(const std::string& file, bool for_good = false);
  /// `lib<name>.so` of the CUDA Toolkit, in no version after `major`. It is sought on the loader's
  /// path, under `$CUDA_HOME`, `$CUDA_PATH` and `/usr/local/cuda`, and among Python's packages; in
  /// each place, the newest comes first. Those that do not `suit` are passed over, unless none
  /// does. Throws `Unavailable`.
  [[nodiscard]] static Library open_toolkit(const std::string& name, int major,
                                            const std::function<bool(const Library&)>& suits = {});
  /// Where Python's packages lie, among which NVIDIA's may be.
  static void set_package_folders(std::vector<std::filesystem::path> folders);

  /// Loads `file` for good if it lies in this library's folder, which the loader may not search.
  void load_neighbour(const std::string& file) const;

  [[nodiscard]] bool has(const char* function) const;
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
