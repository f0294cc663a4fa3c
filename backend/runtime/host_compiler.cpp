#include "backend/runtime/host_compiler.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <sstream>

#include "backend/files.h"
#include "backend/runtime/cache.h"
#include "backend/runtime/device.h"

namespace shapesat::backend {
namespace {

namespace fs = std::filesystem;
using Command = std::vector<std::string>;

/// Without contraction each operation rounds as NumPy's does.
constexpr const char* kOptions =
    "-std=c++17 -O3 -march=native -fopenmp-simd -ffp-contract=off -fno-math-errno "
    "-fno-trapping-math -fno-exceptions -fPIC -shared -pipe -w";
constexpr std::size_t kLogShown = 2000;
constexpr const char* kUsualPath = "/usr/bin:/bin";

/// Double quotes keep a word with spaces together. Nothing is expanded.
Command words(const std::string& text) {
  std::istringstream stream(text);
  Command result;
  for (std::string word; stream >> std::quoted(word);) result.push_back(word);
  return result;
}

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

/// Empty if there is no such program.
std::string locate(const std::string& program) {
  if (program.find('/') != std::string::npos) return is_program(program) ? program : "";
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : kUsualPath);
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (!folder.empty() && is_program(fs::path(folder) / program))
      return fs::path(folder) / program;
  }
  return "";
}

Command find_compiler() {
  const char* variable = std::getenv("CXX");
  const std::string given = variable != nullptr ? variable : "";
  // It may be a path with spaces, or a command with words of its own, as `ccache g++` is.
  if (Command command = is_program(given) ? Command{given} : words(given); !command.empty()) {
    command[0] = locate(command[0]);
    if (command[0].empty()) throw Unavailable("CXX is " + given + ", which is not a program");
    return command;
  }
  for (const char* name : {"c++", "g++", "clang++"}) {
    if (std::string found = locate(name); !found.empty()) return {std::move(found)};
  }
  throw Unavailable("no C++ compiler was found: install g++, or set CXX");
}

/// Changes when the compiler is replaced, and costs less than asking for its version.
std::string identify_compiler(const fs::path& program) {
  std::error_code ignored;
  return fmt::format("{} {} {}", fs::canonical(program, ignored).string(),
                     fs::file_size(program, ignored),
                     fs::last_write_time(program, ignored).time_since_epoch().count());
}

/// Machines may share a cache, and `-march=native` means something else on each.
std::string identify_processor() {
  std::ifstream info("/proc/cpuinfo");
  std::string identity;
  for (std::string line; std::getline(info, line) && !line.empty();) {
    for (const char* field : {"model", "flags", "Features", "CPU part"}) {
      if (line.starts_with(field)) identity += line;
    }
  }
  return identity;
}

class TemporaryFolder {
 public:
  /// Its path is absolute, so that no program takes it for an option.
  TemporaryFolder() {
    std::error_code ignored;
    for (const fs::path& parent : {fs::temp_directory_path(ignored), fs::path("/tmp")}) {
      std::string pattern = fs::absolute(parent / "shapesat-XXXXXX", ignored);
      if (parent.empty() || mkdtemp(pattern.data()) == nullptr) continue;
      path_ = pattern;
      return;
    }
    throw Unavailable("cannot create a folder in $TMPDIR or /tmp");
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  fs::path operator/(const char* name) const { return path_ / name; }

 private:
  fs::path path_;
};

/// As `exec` takes them.
std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// A compiler puts the paths of its own temporary files on the linker's command line, and
/// needs a `PATH` to find the linker.
std::vector<std::string> environment_for(const TemporaryFolder& folder) {
  std::vector<std::string> variables{"TMPDIR=" + (folder / "").string()};
  if (std::getenv("PATH") == nullptr) variables.push_back(std::string("PATH=") + kUsualPath);
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("TMPDIR=")) variables.emplace_back(*variable);
  }
  return variables;
}

/// No shell is involved. What the command prints goes to `log`. Returns whether it succeeded.
/// A signal that is to end this process ends the command first.
bool run(Command command, std::vector<std::string> environment, const fs::path& log,
         const HeldSignals& held) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT,
                                   S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &held.before());
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = posix_spawn(&child, command[0].c_str(), &actions, &attributes,
                                pointers_to(command).data(), pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) return false;
  int status = 0;
  while (true) {
    const pid_t ended = waitpid(child, &status, WNOHANG);
    if (ended == child) break;
    // A process that ignores SIGCHLD never learns the status. Loading the result will tell.
    if (ended < 0) return errno == ECHILD;
    if (const int signal = held.wait_briefly(); signal != 0) {
      kill(child, signal);
      return false;
    }
  }
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

}  // namespace

HostCode compile_for_host(const std::string& source) {
  Command command = find_compiler();
  const std::string compiler = command[0];
  for (std::string& option : words(kOptions)) command.push_back(std::move(option));
  const CacheEntry entry(fmt::format("{}\n{}\n{}\n{}", fmt::join(command, " "),
                                     identify_compiler(compiler), identify_processor(), source));
  if (auto library = entry.read() ? Library::open(entry.path()) : std::nullopt)
    return {*std::move(library), false};

  const HeldSignals held;
  const TemporaryFolder folder;
  PendingFile(folder / "kernels.cpp", {source}).commit();
  command.insert(command.end(),
                 {folder / "kernels.cpp", "-o", folder / "kernels.so", "-Wl,--as-needed", "-lm"});
  if (!run(std::move(command), environment_for(folder), folder / "log", held)) {
    throw Unavailable(compiler + " failed: " + read_file(folder / "log").substr(0, kLogShown));
  }
  // Either folder may be on a file system that does not allow code to be loaded.
  auto library =
      entry.write(read_file(folder / "kernels.so")) ? Library::open(entry.path()) : std::nullopt;
  if (!library) library = Library::open(folder / "kernels.so");
  if (!library) throw Unavailable("what " + compiler + " compiled cannot be loaded");
  return {*std::move(library), true};
}

}  // namespace shapesat::backend
