#include "backend/runtime/cache.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <utility>

#include "backend/files.h"
#include "rules/diagnostic.h"

namespace shapesat::backend {
namespace {

constexpr std::size_t kDigestLength = 16;

/// FNV-1a, which is the same in every build. It finds damage; the folder's mode keeps others out.
std::string digest(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

/// Empty if there is none.
std::filesystem::path private_folder() {
  const char* given = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  std::filesystem::path folder = given != nullptr ? given : "";
  if (!folder.is_absolute() && home != nullptr) folder = std::filesystem::path(home) / ".cache";
  if (!folder.is_absolute()) return {};
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  folder /= "shapesat";
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status{};
  const bool ours =
      stat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
  if (!ours || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) return {};
  return folder;
}

}  // namespace

CacheEntry::CacheEntry(std::string key) : key_(std::move(key)), path_(private_folder()) {
  if (!path_.empty()) path_ /= digest(key_) + ".kernels";
}

std::optional<std::string> CacheEntry::read() const {
  const std::string bytes = read_file(path_);
  if (bytes.size() < key_.size() + kDigestLength) return std::nullopt;
  std::string code = bytes.substr(0, bytes.size() - key_.size() - kDigestLength);
  if (!bytes.ends_with(key_ + digest(code))) return std::nullopt;
  return code;
}

bool CacheEntry::write(std::string_view code) const {
  if (path_.empty()) return false;
  try {
    PendingFile(path_, {code, key_, digest(code)}).commit();
    return true;
  } catch (const rules::Error&) {
    return false;
  }
}

}  // namespace shapesat::backend
