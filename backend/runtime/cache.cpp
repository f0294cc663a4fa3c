#include "backend/runtime/cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <tuple>
#include <utility>
#include <vector>

#include "backend/files.h"
#include "rules/term/diagnostic.h"

namespace shapesat::backend {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kDigestLength = 16;
constexpr std::string_view kExtension = ".kernels";
constexpr std::size_t kMaxEntries = 1'000;
constexpr std::uintmax_t kMaxBytes = std::uintmax_t{256} << 20U;

/// FNV-1a, which is the same in every build. It finds damage; the folder's mode keeps others out.
std::string digest(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

/// Creates it if it can, but never a home. Empty if there is no place for it.
fs::path make_folder() {
  const char* given = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  fs::path parent = given != nullptr ? given : "";
  if (parent.is_absolute()) {
    std::error_code ignored;
    fs::create_directories(parent.parent_path(), ignored);
  } else if (home != nullptr && *home == '/') {
    parent = fs::path(home) / ".cache";
  } else {
    return {};
  }
  mkdir(parent.c_str(), S_IRWXU);
  mkdir((parent / "shapesat").c_str(), S_IRWXU);
  return parent / "shapesat";
}

bool is_ours_alone(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/// Keeps the files that were used last. Those that a killed process left unfinished count too.
void evict(const fs::path& folder) {
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> files;
  std::error_code error;
  for (fs::directory_iterator file(folder, error), end; file != end; file.increment(error)) {
    if (file->path().filename().string().find(kExtension) != kDigestLength) continue;
    const std::uintmax_t size = file->file_size(error);
    if (!error) files.emplace_back(file->last_write_time(error), size, file->path());
  }
  std::ranges::sort(files, std::greater());
  std::size_t count = 0;
  std::uintmax_t total = 0;
  for (const auto& [time, size, path] : files) {
    total += size;
    if (++count > kMaxEntries || total > kMaxBytes) fs::remove(path, error);
  }
}

}  // namespace

CacheEntry::CacheEntry(std::string key) : key_(std::move(key)) {
  const fs::path named = make_folder();
  folder_ = open(named.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  struct stat status{};
  if (folder_ < 0 || fstat(folder_, &status) != 0 || !is_ours_alone(status)) return;
  if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0) fchmod(folder_, status.st_mode & S_IRWXU);
  const fs::path opened = fmt::format("/proc/self/fd/{}", folder_);
  std::error_code ignored;
  path_ = fs::is_directory(opened, ignored) ? opened : named;
  path_ /= digest(key_) += kExtension;
}

CacheEntry::~CacheEntry() {
  if (folder_ >= 0) close(folder_);
}

std::optional<std::string> CacheEntry::read() const {
  struct stat status{};
  if (lstat(path_.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || !is_ours_alone(status)) {
    return std::nullopt;
  }
  const std::string bytes = read_file(path_);
  if (bytes.size() < key_.size() + kDigestLength) return std::nullopt;
  std::string code = bytes.substr(0, bytes.size() - key_.size() - kDigestLength);
  if (!bytes.ends_with(key_ + digest(code))) return std::nullopt;
  utimensat(AT_FDCWD, path_.c_str(), nullptr, 0);
  return code;
}

bool CacheEntry::write(std::string_view code) const {
  if (path_.empty()) return false;
  try {
    PendingFile(path_, {code, key_, digest(code)}).commit();
  } catch (const rules::Error&) {
    return false;
  }
  chmod(path_.c_str(), S_IRUSR | S_IWUSR);
  evict(path_.parent_path());
  return true;
}

}  // namespace shapesat::backend
