#include "frontend/repl/terminal.h"

#include <histedit.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <clocale>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cwchar>
#include <filesystem>
#include <iostream>

namespace shapesat::cli {
namespace {

constexpr int kHistoryLines = 2'000;

std::atomic<bool> interrupted = false;

/// Empty if the user has no home, or its folder cannot be made.
std::string history_file() {
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  const bool has_state = state != nullptr && *state != '\0';
  if (!has_state && (home == nullptr || *home == '\0')) return {};
  const std::filesystem::path folder =
      (has_state ? state : std::filesystem::path(home) / ".local/state") / "shapesat";
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  return error ? "" : folder / "history";
}

bool is_word_byte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || byte > 127;
}

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { interrupted = true; };
  sigaction(SIGINT, &action, nullptr);
}

/// False after Ctrl-C. The signal is let through only during the wait itself, so that one which
/// comes between two keys is not missed.
bool wait_for_input() {
  sigset_t blocked;
  sigset_t usual;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGINT);
  pthread_sigmask(SIG_BLOCK, &blocked, &usual);
  pollfd input{STDIN_FILENO, POLLIN, 0};
  while (!interrupted && ppoll(&input, 1, nullptr, &usual) < 0 && errno == EINTR) {
  }
  pthread_sigmask(SIG_SETMASK, &usual, nullptr);
  return !interrupted;
}

/// For libedit: 1 with a character, 0 at the end of input, or -1. Invalid bytes are dropped.
int read_character(EditLine* /*line*/, wchar_t* character) {
  constexpr auto kInvalid = static_cast<std::size_t>(-1);
  constexpr auto kIncomplete = static_cast<std::size_t>(-2);
  std::mbstate_t state{};
  while (wait_for_input()) {
    char byte = 0;
    const ssize_t count = read(STDIN_FILENO, &byte, 1);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return static_cast<int>(count);
    const std::size_t used = std::mbrtowc(character, &byte, 1, &state);
    if (used == kInvalid) state = {};
    if (used != kInvalid && used != kIncomplete) return 1;
  }
  return -1;
}

/// In the C locale, libedit drops whatever is not ASCII.
void choose_locale() {
  std::setlocale(LC_CTYPE, "");
  if (MB_CUR_MAX == 1) std::setlocale(LC_CTYPE, "C.UTF-8");
}

}  // namespace

class Terminal::Editor {
 public:
  explicit Editor(Completer completer) : completer_(std::move(completer)) {
    history(history_.get(), &event_, H_SETSIZE, kHistoryLines);
    history(history_.get(), &event_, H_SETUNIQUE, 1);
    history(history_.get(), &event_, H_LOAD, history_file_.c_str());
    EditLine* editor = editor_.get();
    el_set(editor, EL_CLIENTDATA, this);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_SIGNAL, 1);
    el_set(editor, EL_GETCFN, read_character);
    el_set(editor, EL_HIST, history, history_.get());
    el_set(editor, EL_PROMPT, +[](EditLine* line) { return owner(line).prompt_.data(); });
    el_set(
        editor, EL_ADDFN, "complete", "Complete a word",
        +[](EditLine* line, int /*key*/) { return owner(line).complete(); });
    el_set(editor, EL_BIND, "^I", "complete", nullptr);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
    el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
    el_source(editor, nullptr);
  }

  Input read(std::string_view prompt) {
    prompt_ = prompt;
    int length = 0;
    const char* typed = el_gets(editor_.get(), &length);
    if (typed == nullptr) {
      std::fputc('\n', display_);
      return {interrupted ? Input::Kind::Cancelled : Input::Kind::End};
    }
    std::string text = typed;
    if (text.ends_with('\n')) text.pop_back();
    if (!text.empty()) {
      history(history_.get(), &event_, H_ENTER, text.c_str());
      history(history_.get(), &event_, H_SAVE, history_file_.c_str());
    }
    return {Input::Kind::Line, std::move(text)};
  }

 private:
  static Editor& owner(EditLine* line) {
    void* data = nullptr;
    el_get(line, EL_CLIENTDATA, &data);
    return *static_cast<Editor*>(data);
  }

  /// Adds what all the candidates agree on, or else lists them. At a line's start, indents.
  unsigned char complete() {
    const LineInfo* info = el_line(editor_.get());
    const std::string before(info->buffer, info->cursor);
    if (before.find_first_not_of(' ') == std::string::npos) return insert("    ");
    std::size_t start = before.size();
    while (start > 0 && is_word_byte(before[start - 1])) --start;
    const std::string word = before.substr(start);
    std::vector<std::string> words = completer_(before.substr(0, start));
    std::erase_if(words, [&](const std::string& other) { return !other.starts_with(word); });
    if (words.empty()) return CC_ERROR;
    std::ranges::sort(words);
    words.erase(std::ranges::unique(words).begin(), words.end());
    std::string common(words.front().begin(),
                       std::ranges::mismatch(words.front(), words.back()).in1);
    if (common.size() > word.size() || words.size() == 1) return insert(common.substr(word.size()));
    std::string list = "\n";
    for (const std::string& candidate : words) (list += candidate) += "  ";
    std::fputs((list + '\n').c_str(), display_);
    return CC_REDISPLAY;
  }

  unsigned char insert(const std::string& text) {
    el_insertstr(editor_.get(), text.c_str());
    return CC_REFRESH;
  }

  Completer completer_;
  std::string prompt_;
  std::string history_file_ = history_file();
  /// Prompts stay on the screen when results are redirected.
  std::FILE* display_ = isatty(STDOUT_FILENO) != 0 ? stdout : stderr;
  HistEvent event_{};
  std::unique_ptr<History, void (*)(History*)> history_{history_init(), history_end};
  std::unique_ptr<EditLine, void (*)(EditLine*)> editor_{
      el_init("shapesat", stdin, display_, stderr), el_end};
};

Terminal::Terminal(Completer completer) : piped_(std::cin) {
  if (isatty(STDIN_FILENO) == 0) return;
  choose_locale();
  catch_interrupts();
  editor_ = std::make_unique<Editor>(std::move(completer));
}

Terminal::~Terminal() = default;

bool Terminal::is_being_typed() const {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  return is_interactive() && poll(&input, 1, 0) <= 0;
}

const std::atomic<bool>& Terminal::interrupt() { return interrupted; }

Terminal::Input Terminal::read(std::string_view prompt) {
  interrupted = false;
  if (editor_) return editor_->read(prompt);
  const std::optional<Line> line = piped_.next();
  return line ? Input{Input::Kind::Line, line->text()} : Input{};
}

}  // namespace shapesat::cli
