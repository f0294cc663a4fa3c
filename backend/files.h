// Whole files: a reader sees all of one or none of it.
#pragma once

#include <csignal>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>

namespace shapesat::backend {

/// Empty if the file cannot be read.
[[nodiscard]] std::string read_file(const std::filesystem::path& path);

/// While this lives, a signal that would end the process waits in this thread, so that temporary
/// files get removed. A signal that the process handles or ignores is left alone.
class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  /// The thread's mask without them.
  [[nodiscard]] const sigset_t& before() const { return before_; }
  /// Waits up to a millisecond for one of them, which stays due. 0 if none came.
  [[nodiscard]] int wait_briefly() const;

 private:
  sigset_t held_{};
  sigset_t before_{};
};

/// A file written beside its destination. Unless it is committed, it is removed again.
class PendingFile {
 public:
  /// Writes `parts` one after the other. Throws `rules::Error` if it cannot.
  PendingFile(std::filesystem::path destination, std::initializer_list<std::string_view> parts);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// Replaces the destination in one step.
  void commit();
  /// Puts back what `commit` replaced, if it was called and the file system could keep that.
  void undo();

 private:
  enum class State : std::uint8_t { Pending, Created, Exchanged, Overwritten };

  std::filesystem::path destination_;
  /// Holds the new file while it is pending, and the old one once they are exchanged.
  std::filesystem::path temporary_;
  State state_ = State::Pending;
};

}  // namespace shapesat::backend
