// Compiled kernels on disk, in `$XDG_CACHE_HOME/shapesat` or `~/.cache/shapesat`.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace shapesat::backend {

/// The file holds the code, then the whole key, then a checksum; a loader ignores what follows the
/// code. A cache that cannot be used, or that is not private to this user, is just empty.
class CacheEntry {
 public:
  /// `key` holds everything that the code depends on.
  explicit CacheEntry(std::string key);
  CacheEntry(const CacheEntry&) = delete;
  CacheEntry& operator=(const CacheEntry&) = delete;
  ~CacheEntry();

  /// Nothing if the entry is missing or damaged, or belongs to another key or user.
  [[nodiscard]] std::optional<std::string> read() const;
  /// Returns whether it was written. A full cache drops what has gone unused for longest.
  bool write(std::string_view code) const;
  /// Leads into the folder that was found private, even if its name has since been given to
  /// another. It lasts as long as this does.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::string key_;
  /// The open folder, or -1.
  int folder_ = -1;
  std::filesystem::path path_;
};

}  // namespace shapesat::backend
