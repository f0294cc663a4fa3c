#include "frontend/repl/repl.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <ios>

#include "frontend/api/access.h"
#include "frontend/cli/console.h"
#include "frontend/cli/input.h"
#include "frontend/cli/usage.h"
#include "frontend/print/print.h"
#include "frontend/read/calls.h"
#include "frontend/repl/entries.h"
#include "frontend/repl/terminal.h"

namespace shapesat::cli {
namespace {

using api::Access;

constexpr std::string_view kSpace = " \t\n";
constexpr std::string_view kEntryName = "<repl>";

/// The first word, and the rest.
std::pair<std::string_view, std::string_view> split_word(std::string_view text) {
  const std::string_view word = text.substr(0, text.find_first_of(kSpace));
  return {word, trimmed(text.substr(word.size()))};
}

/// The same for a first word that goes on after each comma, as `i, j` does.
std::pair<std::string_view, std::string_view> split_list(std::string_view text) {
  auto [word, rest] = split_word(text);
  while (!rest.empty() && (word.ends_with(',') || rest.starts_with(',')))
    std::tie(word, rest) = split_word(rest);
  return {text.substr(0, text.size() - rest.size()), rest};
}

/// A path as it is typed in a shell: perhaps quoted, or under `~`.
std::filesystem::path typed_path(std::string_view text) {
  const bool quoted =
      text.size() > 1 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
  if (quoted) return text.substr(1, text.size() - 2);
  const char* home = std::getenv("HOME");
  if (home != nullptr && text.starts_with("~/"))
    return std::filesystem::path(home) / text.substr(2);
  return text;
}

/// The names in the folder that `start` ends in, less the part of them that it already holds.
std::vector<std::string> path_endings(std::string_view start) {
  const std::filesystem::path path = typed_path(start);
  const std::string typed = path.filename();
  std::vector<std::string> endings;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(
           path.has_parent_path() ? path.parent_path() : ".", error)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(typed)) continue;
    endings.push_back(name.substr(typed.size()) + (entry.is_directory(error) ? "/" : ""));
  }
  return endings;
}

/// The entries and rules so far. An entry that fails leaves them as they were.
class Session {
 public:
  explicit Session(Request request)
      : request_(std::move(request)),
        rules_(load_rules(request_)),
        simplifier_(request_.options, rules_) {}

  /// Throws at what is wrong with `entry`.
  void enter(std::string_view entry);
  [[nodiscard]] std::vector<std::string> completions(std::string_view start) const;
  [[nodiscard]] bool ended() const { return ended_; }

 private:
  struct Command {
    std::string_view name;
    /// In brackets if it is optional.
    std::string_view argument;
    std::string_view help;
    void (Session::*run)(std::string_view argument);
  };
  static const std::array<Command, 19> kCommands;
  /// The command whose name begins with `start`.
  static const Command& find_command(std::string_view start);

  /// An entry with outputs, and how many of the kept entries came before it.
  struct Question {
    Source source;
    std::size_t earlier = 0;
  };

  void evaluate(Source source) {
    source.syntax = request_.syntax;
    const Program program = read({source, kept_.size()});
    for (const std::string& warning : program.warnings()) print_note(warning);
    const Result result = simplifier_.simplify(program);
    const frontend::Program& read = Access::of(program).program;
    if (!read.outputs.empty()) {
      print_value(result);
      last_ = {source, kept_.size()};
    }
    if (!read.is_expression) kept_.push_back(read.source);
    names_ = read.names;
  }

  void print_value(const Result& result) const {
    frontend::Program bare = Access::of(result.program()).program;
    bare.is_expression = true;
    print_result(
        output_ == Syntax::C
            ? Access::make<Program>(std::move(bare), frontend::ReadOptions{}).text(Format::C)
            : to_source(bare, {.bare = true}));
    note_stop(result, request_.options.effort);
  }

  Program read(const Question& question) {
    frontend::ReadOptions options;
    options.earlier = kept_;
    options.earlier.resize(question.earlier);
    for (const Source& text : request_.assumptions)
      options.assumptions.push_back(api::decode(text));
    return api::parse(simplifier_, question.source, std::move(options));
  }

  /// `text`, or without any the last entry that had outputs.
  Program subject(std::string_view text) {
    if (!text.empty())
      return read({{std::string(kEntryName), std::string(text), request_.syntax}, kept_.size()});
    if (!last_) throw Error("give an expression, as none has been entered yet");
    return read(*last_);
  }

  /// Simplifies with one more option switched on.
  Result simplify_with(bool Options::* option, std::string_view text) {
    Options options = request_.options;
    options.*option = true;
    return Simplifier(options, rules_).simplify(subject(text));
  }

  void use(const Rules& rules) {
    simplifier_ = Simplifier(request_.options, rules);
    rules_ = rules;
  }

  [[nodiscard]] const rules::RuleSet& set() const { return *Access::of(rules_).set; }

  void add_rules(std::string_view text) {
    if (text.empty()) throw Error("usage: :rules add RULE, or :rules add FILE");
    std::error_code ignored;
    const std::filesystem::path path = typed_path(text);
    const bool is_file = text.ends_with(".rules") || std::filesystem::exists(path, ignored);
    const AddedRules added{is_file ? path.string() : std::string(text), is_file};
    use(with(rules_, added));
    added_.push_back(added);
  }

  void list_rules(std::string_view part) const {
    std::string text;
    const auto list = [&](const auto& declarations) {
      for (const auto& declared : declarations) {
        if (declared.name.find(part) != std::string::npos) (text += trimmed(declared.text)) += '\n';
      }
    };
    list(set().definitions);
    list(set().rules);
    list(set().templates);
    if (text.empty()) throw Error(fmt::format("no rule has `{}` in its name", part));
    print_result(text);
  }

  void rules(std::string_view text) {
    const auto [action, rest] = split_word(text);
    if (action == "add") return add_rules(rest);
    if (action != "reload") return list_rules(action == "list" ? rest : text);
    Rules reloaded = load_rules(request_);
    for (const AddedRules& added : added_) reloaded = with(reloaded, added);
    use(reloaded);
  }

  /// Shows the setting, or changes it to the choice named `word`.
  template <class Choices, class Choice>
  void choose(const Choices& choices, Choice& current, std::string_view word) {
    std::vector<std::string_view> names;
    for (const auto& [name, choice] : choices) {
      if (word.empty() && choice == current) return print_result(name);
      names.push_back(name);
      if (word != name) continue;
      current = choice;
      return simplifier_.set_options(request_.options);
    }
    throw Error(fmt::format("expected {} or {}", fmt::join(names.begin(), names.end() - 1, ", "),
                            names.back()));
  }
  void effort(std::string_view word) { choose(kEfforts, request_.options.effort, word); }
  void cost(std::string_view word) { choose(kCosts, request_.options.cost, word); }
  void input(std::string_view word) { choose(kSyntaxes, request_.syntax, word); }
  void format(std::string_view word) { choose(kSyntaxes, output_, word); }

  void help(std::string_view /*text*/) {
    std::string text =
        "Enter an expression to simplify it. Declarations, bindings and checks are kept:\n"
        "  x: f32[n, 3]\n  assume(n >= 4)\n  y = x[1:-1]\n  y[::2].shape[0]\n\n";
    for (const Command& command : kCommands) {
      text += fmt::format("  :{:32} {}\n", fmt::format("{} {}", command.name, command.argument),
                          command.help);
    }
    print_result(text +
                 "\nWithout EXPR, a command takes the last one. Tab completes; Ctrl-C stops.");
  }

  void type(std::string_view text) {
    const Result result = simplify_with(&Options::types, text);
    for (const std::string& type : output_types(Access::of(result.program()).program)) {
      print_result(type);
    }
  }

  void reset(std::string_view /*text*/) {
    kept_.clear();
    names_.clear();
    last_.reset();
  }

  void load(std::string_view path) {
    if (path.ends_with(".rules")) return add_rules(path);
    use_program_file(typed_path(path), [&](const Source& source) { evaluate(source); });
  }
  void prove(std::string_view text) { print_proof(simplifier_, subject(text), {}, false); }
  void suggest(std::string_view text) { print_proof(simplifier_, subject(text), {}, true); }
  void injective(std::string_view text) {
    const auto [names, rest] = split_list(text);
    print_proof(simplifier_, subject(rest), {.injective = split_names(names)}, false);
  }
  void fits(std::string_view text) {
    const auto [word, rest] = split_word(text);
    int bits = 0;
    if (std::from_chars(word.begin(), word.end(), bits).ptr != word.end())
      throw Error("usage: :fits BITS [EXPR]");
    print_proof(simplifier_, subject(rest), {.fits = bits}, false);
  }
  void over(std::string_view text) {
    const auto [names, rest] = split_list(text);
    print_result(describe(simplifier_.bounds(subject(rest), split_names(names))));
  }
  void bounds(std::string_view text) { print_result(describe(simplifier_.bounds(subject(text)))); }
  void why(std::string_view text) {
    print_result(simplify_with(&Options::explain, text).explanation());
  }
  void stats(std::string_view text) {
    print_result(simplify_with(&Options::statistics, text).statistics());
  }
  void cuda(std::string_view text) { print_result(simplifier_.emit(subject(text), Target::Cuda)); }
  void quit(std::string_view /*text*/) { ended_ = true; }

  /// What `:rules add` was given.
  struct AddedRules {
    std::string text;
    bool is_file = false;
  };

  [[nodiscard]] Rules with(const Rules& base, const AddedRules& added) const {
    const Source source =
        added.is_file ? read_source(added.text) : Source{std::string(kEntryName), added.text};
    return base.with(source, request_.trust, request_.options.interrupt);
  }

  Request request_;
  Rules rules_;
  Simplifier simplifier_;
  std::vector<AddedRules> added_;
  /// They are read again before each new entry.
  std::vector<std::shared_ptr<const rules::Source>> kept_;
  std::vector<std::string> names_;
  std::optional<Question> last_;
  Syntax output_ = Syntax::Python;
  bool ended_ = false;
};

const std::array<Session::Command, 19> Session::kCommands{{
    {"prove", "[EXPR]", "true, false with a counterexample, or unknown", &Session::prove},
    {"bounds", "[EXPR]", "the lower and upper bound", &Session::bounds},
    {"type", "[EXPR]", "the type, with symbolic extents", &Session::type},
    {"why", "[EXPR]", "the steps that simplify it", &Session::why},
    {"stats", "[EXPR]", "sizes, times and rule matches", &Session::stats},
    {"cuda", "[EXPR]", "CUDA source that computes it", &Session::cuda},
    {"load", "FILE", "enter a program's lines", &Session::load},
    {"rules", "[NAME|add RULE|reload]", "list rules, add a rule or file, or read all again",
     &Session::rules},
    {"effort", "[none|fast|default|max]", "show or set the effort", &Session::effort},
    {"cost", "[size|gpu]", "show or set what a result has least of", &Session::cost},
    {"input", "[text|c]", "show or set the syntax of entries", &Session::input},
    {"format", "[text|c]", "show or set the syntax of results", &Session::format},
    {"suggest", "[EXPR]", "like :prove, with facts that would make it true", &Session::suggest},
    {"over", "I,J [EXPR]", "bounds that do not mention these inputs", &Session::over},
    {"injective", "I,J [EXPR]", "whether distinct values of these give distinct results",
     &Session::injective},
    {"fits", "BITS [EXPR]", "whether it and its parts fit signed integers", &Session::fits},
    {"reset", "", "forget declarations, bindings and checks", &Session::reset},
    {"help", "", "show this", &Session::help},
    {"quit", "", "leave, as Ctrl-D does", &Session::quit},
}};

const Session::Command& Session::find_command(std::string_view start) {
  const auto fits = [&](const Command& command) { return command.name.starts_with(start); };
  if (std::ranges::count_if(kCommands, fits) == 1) return *std::ranges::find_if(kCommands, fits);
  // The first six are used most, so they keep their initials.
  const std::span<const Command> common = std::span(kCommands).first<6>();
  if (std::ranges::count_if(common, fits) == 1) return *std::ranges::find_if(common, fits);
  std::vector<std::string_view> names(kCommands.size());
  std::ranges::transform(kCommands, names.begin(), &Command::name);
  const std::string meant = did_you_mean(start, names);
  throw Error(fmt::format("unknown command `:{}`{}", start, meant.empty() ? "; try :help" : meant));
}

void Session::enter(std::string_view entry) {
  entry = trimmed(entry);
  if (entry.empty()) return;
  if (entry == "exit()" || entry == "quit()") return quit({});
  if (entry == "help()") return help({});
  const bool may_mean_command = entry == "help" || entry == "exit" || entry == "quit";
  if (may_mean_command && std::ranges::count(names_, entry) == 0) {
    print_note(
        fmt::format("note: this is a name; the command is :{}", entry == "help" ? "help" : "quit"));
  }
  if (!entry.starts_with(':')) return evaluate({std::string(kEntryName), std::string(entry)});
  const auto [name, argument] = split_word(entry.substr(1));
  const Command& command = find_command(name);
  if (!command.argument.starts_with('[') && command.argument.empty() != argument.empty()) {
    throw Error(fmt::format("usage: :{} {}", command.name, command.argument));
  }
  (this->*command.run)(argument);
}

std::vector<std::string> Session::completions(std::string_view start) const {
  const auto [command, rest] = split_word(trimmed(start));
  std::vector<std::string> words;
  if (command == ":") {
    for (const Command& known : kCommands) words.emplace_back(known.name);
  } else if (command == ":load") {
    words = path_endings(rest);
  } else if (command == ":rules" && split_word(rest).first == "add") {
    words = path_endings(split_word(rest).second);
  } else if (command == ":rules") {
    words = {"list", "add", "reload"};
    for (const rules::Rule& rule : set().rules) words.push_back(rule.name);
  } else if (command == ":effort") {
    for (const auto& [name, level] : kEfforts) words.emplace_back(name);
  } else if (command == ":cost") {
    for (const auto& [name, cost] : kCosts) words.emplace_back(name);
  } else if (command == ":input" || command == ":format") {
    for (const auto& [name, syntax] : kSyntaxes) words.emplace_back(name);
  } else if (start.ends_with('.')) {
    words = {"shape",   "ndim",      "size",   "dtype", "device", "is_cuda", "dim", "T",
             "reshape", "transpose", "astype", "sum",   "max",    "min",     "mean"};
  } else {
    words = names_;
    for (const std::string_view name : frontend::function_names()) words.emplace_back(name);
    for (const rules::Definition& definition : set().definitions) words.push_back(definition.name);
  }
  return words;
}

/// Whether `work` ended without an error. An error is printed.
template <class Work>
bool attempt(const Work& work) {
  try {
    work();
    return true;
  } catch (const std::ios::failure&) {
    throw;
  } catch (const std::exception& error) {
    // There is no use in going on without standard output.
    if (std::ferror(stdout) != 0) throw;
    print_error(describe(error));
    return false;
  }
}

}  // namespace

ExitCode run_repl(Request request) {
  request.options.interrupt = &Terminal::interrupt();
  Session session(std::move(request));
  Terminal terminal([&](std::string_view start) { return session.completions(start); });
  if (terminal.is_interactive()) {
    print_report(fmt::format("shapesat {}. Type :help for help.", version()));
  }
  bool succeeded = true;
  bool input_ended = false;
  EntryBuffer buffer;
  const auto read_entries = [&]() -> std::vector<std::string> {
    const auto [kind, line] = terminal.read(buffer.empty() ? ">>> " : "... ");
    if (kind == Terminal::Input::Kind::Line) return buffer.add(line, terminal.is_being_typed());
    input_ended = kind == Terminal::Input::Kind::End;
    std::string unfinished = buffer.take();
    return {input_ended ? std::move(unfinished) : ""};
  };
  while (!input_ended && !session.ended()) {
    std::vector<std::string> entries;
    succeeded &= attempt([&] { entries = read_entries(); });
    for (const std::string& entry : entries) succeeded &= attempt([&] { session.enter(entry); });
  }
  return succeeded || terminal.is_interactive() ? ExitCode::Success : ExitCode::Failure;
}

}  // namespace shapesat::cli
