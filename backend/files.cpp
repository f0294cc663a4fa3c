#include "backend/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <string>
#include <system_error>
#include <utility>

#include "rules/term/diagnostic.h"

namespace shapesat::backend {
namespace {

[[noreturn]] void cannot_write(const std::filesystem::path& path, int error) {
  throw rules::Error(
      {}, "cannot write " + path.string() + ": " + std::generic_category().message(error));
}

/// Returns `errno`, or 0.
int write_all(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return 0;
}

bool exchange(const std::filesystem::path& a, const std::filesystem::path& b) {
  return renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

HeldSignals::HeldSignals() {
  pthread_sigmask(SIG_BLOCK, nullptr, &before_);
  sigemptyset(&held_);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_DFL && sigismember(&before_, signal) == 0) {
      sigaddset(&held_, signal);
    }
  }
  pthread_sigmask(SIG_BLOCK, &held_, nullptr);
}

int HeldSignals::wait_briefly() const {
  constexpr timespec kMillisecond{0, 1'000'000};
  const int signal = sigtimedwait(&held_, nullptr, &kMillisecond);
  return signal > 0 && raise(signal) == 0 ? signal : 0;
}

PendingFile::PendingFile(std::filesystem::path destination,
                         std::initializer_list<std::string_view> parts)
    : destination_(std::move(destination)) {
  static std::atomic<unsigned> serial;
  std::error_code ignored;
  if (std::filesystem::is_directory(destination_, ignored)) cannot_write(destination_, EISDIR);
  int file = -1;
  while (file < 0) {
    temporary_ = destination_;
    temporary_ += "." + std::to_string(getpid()) + "-" + std::to_string(serial++) + ".tmp";
    file = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0 && errno != EEXIST) cannot_write(destination_, errno);
  }
  int error = 0;
  for (const std::string_view part : parts) {
    if (error == 0) error = write_all(file, part);
  }
  if (close(file) != 0 && error == 0) error = errno;
  if (error != 0) {
    unlink(temporary_.c_str());
    cannot_write(destination_, error);
  }
}

PendingFile::~PendingFile() {
  if (state_ == State::Pending || state_ == State::Exchanged) unlink(temporary_.c_str());
}

void PendingFile::commit() {
  if (exchange(temporary_, destination_)) {
    state_ = State::Exchanged;
    return;
  }
  std::error_code error;
  const bool existed = std::filesystem::exists(destination_, error);
  std::filesystem::rename(temporary_, destination_, error);
  if (error) cannot_write(destination_, error.value());
  state_ = existed ? State::Overwritten : State::Created;
}

void PendingFile::undo() {
  if (state_ == State::Created) unlink(destination_.c_str());
  if (state_ == State::Exchanged && exchange(temporary_, destination_)) state_ = State::Pending;
}

}  // namespace shapesat::backend
