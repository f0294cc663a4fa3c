#include "frontend/cli/request.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <utility>

#include "frontend/cli/console.h"
#include "frontend/cli/manual.h"
#include "frontend/cli/usage.h"
#include "rules/term/claims.h"

namespace shapesat::cli {
namespace {

using Command = Request::Command;
using Setter = std::function<void(const std::string& value)>;

constexpr std::size_t kHelpColumn = 24;
constexpr unsigned kMaxJobs = 256;
constexpr unsigned kMaxTimeoutSeconds = 1'000'000;

template <class... Parts>
[[noreturn]] void refuse(fmt::format_string<Parts...> format, Parts&&... parts) {
  throw CLI::ValidationError(fmt::format(format, std::forward<Parts>(parts)...));
}

/// Not a number unless all of `word` is one.
double to_number(const std::string& word) {
  char* end = nullptr;
  const double number = std::strtod(word.c_str(), &end);
  return word.empty() || *end != '\0' ? NAN : number;
}

enum class Times : std::uint8_t { Once, Many };

/// Adds an option with one value. Only a TEXT can be empty or look like an option.
CLI::Option* add_value(CLI::App& app, const std::string& names, const std::string& value_name,
                       const Setter& set, const std::string& help, Times times = Times::Once) {
  const auto take = [=, &app](const CLI::results_t& values) {
    const std::string name = names.substr(names.find(',') + 1);
    if (values.size() > 1 && times == Times::Once) refuse("{} can be given only once", name);
    for (const std::string& value : values) {
      const bool is_option = value.starts_with('-') && app.get_option_no_throw(value) != nullptr;
      if ((value.empty() || is_option) && value_name != "TEXT") {
        refuse("{} needs a value: {}", name, value_name);
      }
      set(value);
    }
    return true;
  };
  return app.add_option(names, CLI::callback_t(take), help)->type_name(value_name)->take_all();
}

/// Adds an option that takes one of `choices` by name.
template <class Choice>
void add_choice(CLI::App& app, const std::string& name, Choice& target,
                const std::vector<std::pair<std::string_view, Choice>>& choices,
                const std::string& help) {
  std::vector<std::string_view> names(choices.size());
  std::ranges::transform(choices, names.begin(), [](const auto& choice) { return choice.first; });
  const std::string list = fmt::to_string(fmt::join(names, "|"));
  const auto choose = [=, &target](const std::string& word) {
    for (const auto& choice : choices) {
      if (choice.first == word) return void(target = choice.second);
    }
    refuse("{}: expected {}, but found `{}`{}", name, list, word, did_you_mean(word, names));
  };
  add_value(app, name, list, choose, help);
}

void add_names(CLI::App& app, const std::string& name, std::vector<std::string>& target,
               const std::string& help) {
  const auto split = [=, &target](const std::string& list) {
    try {
      target = split_names(list);
    } catch (const Error& error) {
      refuse("{}: {}", name, error.message());
    }
  };
  add_value(app, name, "NAMES", split, help);
}

std::string full_name(const CLI::App& app) {
  const CLI::App* parent = app.get_parent();
  return parent == nullptr ? app.get_name() : full_name(*parent) + ' ' + app.get_name();
}

CommandUsage usage_of(const CLI::App& app) {
  CommandUsage usage{full_name(app), app.get_description(), app.get_footer(), {}, {}};
  for (const CLI::App* inner : app.get_subcommands({})) usage.inner.push_back(inner->get_name());
  for (const CLI::Option* option : app.get_options()) {
    OptionUsage& described = usage.options.emplace_back();
    for (const std::string& name : option->get_snames()) described.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) described.names.push_back("--" + name);
    if (option->get_items_expected_max() > 0) described.value = option->get_type_name();
    if (described.names.empty() && described.value.empty()) described.value = option->get_name();
    described.help = option->get_description();
  }
  return usage;
}

void collect_usages(const CLI::App& app, std::vector<CommandUsage>& usages) {
  usages.push_back(usage_of(app));
  for (const CLI::App* inner : app.get_subcommands({})) collect_usages(*inner, usages);
}

const CLI::App& called_command(const CLI::App& app) {
  const std::vector<CLI::App*> inner = app.get_subcommands();
  return inner.empty() ? app : called_command(*inner.front());
}

class Grammar {
 public:
  Grammar() {
    app_.get_formatter()->column_width(kHelpColumn);
    app_.get_formatter()->label("SUBCOMMAND", "COMMAND");
    app_.group("Commands");
    app_.set_help_flag("-h,--help", "Print this help");
    app_.set_version_flag("--version", "shapesat " + std::string(version()))
        ->description("Print the version");
    app_.require_subcommand(0, 1);
    app_.footer(
        "Without a command, shapesat starts the REPL. `shapesat COMMAND --help` and\n"
        "`man shapesat` say more.\n\n"
        "Example:\n  shapesat simplify -e 'x[1:-1][1:-1].shape[0]'");
    add_shared_options(app_);
    add_choice(app_, "--generate", generate_,
               {{"man", man_page},
                {"bash", bash_completion},
                {"zsh", zsh_completion},
                {"fish", fish_completion}},
               "Print the man page, or the completions for a shell");
    add_simplify();
    add_prove();
    add_names(add_command(Command::Bounds, "bounds",
                          "Print the lower and upper bound of each output", "-e 'min(k % 8, 5)'"),
              "--over", request_.over, "Give ends without these inputs, as in i,j");
    add_rules_check();
    add_choice(add_command(Command::Emit, "emit", "Print self-contained code",
                           "--target cpp -e 'ceildiv(n, 128)'"),
               "--target", request_.target,
               {{"cuda", Target::Cuda}, {"ptx", Target::Ptx}, {"cpp", Target::Cpp}},
               "The language (default: cuda)");
    add_run();
  }

  std::variant<Request, ExitCode> parse(int count, char** arguments) {
    try {
      app_.parse(count, arguments);
      finish();
      if (generate_ == nullptr) return request_;
      print_result(generate_(usages()));
    } catch (const CLI::CallForVersion& call) {
      print_result(call.what());
    } catch (const CLI::Success&) {
      print_result(app_.help());
    } catch (const CLI::ParseError& error) {
      print_error(mistake(error, {arguments + 1, arguments + count}));
      print_report(fmt::format("Try `{} --help`.", full_name(called_command(app_))));
      return ExitCode::WrongUsage;
    }
    return ExitCode::Success;
  }

 private:
  [[nodiscard]] std::vector<CommandUsage> usages() const {
    std::vector<CommandUsage> all;
    collect_usages(app_, all);
    return all;
  }

  /// A misspelt word comes first, as it is the likely cause of any other error.
  [[nodiscard]] std::string mistake(const CLI::ParseError& error,
                                    const std::vector<std::string>& words) const {
    const CLI::App& command = called_command(app_);
    std::vector<std::string> unexpected = app_.remaining(true);
    std::erase(unexpected, "--");
    std::string found = find_misspelling(usage_of(command), usages(), words, unexpected);
    if (!found.empty()) return found;
    const CLI::Option* last = command.get_option_no_throw(words.back());
    if (dynamic_cast<const CLI::ArgumentMismatch*>(&error) != nullptr && last != nullptr) {
      return fmt::format("{} needs a value: {}", words.back(), last->get_type_name());
    }
    return error.what();
  }

  void add_input(CLI::App& command, Command which, const std::string& help,
                 const std::string& example) {
    command.callback([this, which] { request_.command = which; });
    command.footer(fmt::format("Example:\n  {} {}", full_name(command), example));
    const auto name_file = [this](const CLI::results_t& names) {
      if (names.front().empty()) refuse("the name of FILE is empty");
      request_.file = names.front();
      return true;
    };
    command.add_option("FILE", CLI::callback_t(name_file), help + ", or - for standard input");
    add_value(
        command, "-e", "TEXT", [this](const std::string& text) { request_.text = text; },
        "Take TEXT in place of a file");
  }

  CLI::App& add_command(Command which, const std::string& name, const std::string& help,
                        const std::string& example) {
    CLI::App& command = *app_.add_subcommand(name, help);
    add_input(command, which, "The program", example);
    add_shared_options(command);
    return command;
  }

  void add_shared_options(CLI::App& app) {
    add_value(
        app, "--assume", "COND",
        [this](const std::string& text) { request_.assumptions.push_back({"--assume", text}); },
        "Take COND as a fact; can be repeated", Times::Many);
    add_choice(app, "--input", request_.syntax, {kSyntaxes.begin(), kSyntaxes.end()},
               "With c, read integer expressions and assignments in C");
    add_choice(app, "--cost", request_.options.cost, {kCosts.begin(), kCosts.end()},
               "Minimize operators (default), or GPU instructions");
    add_choice(app, "--effort", request_.options.effort, {kEfforts.begin(), kEfforts.end()},
               "How much work to spend");
    add_choice(app, "--prover", request_.options.prover,
               {{"auto", Prover::Auto}, {"z3", Prover::Z3}},
               "With z3, every side condition goes to Z3");
    add_value(
        app, "--timeout", "SECONDS", [this](const std::string& word) { set_timeout(word); },
        "Stop each search after this long, with its best result");
    add_rule_options(app);
  }

  void add_rule_options(CLI::App& app) {
    add_value(
        app, "--rules", "FILE",
        [this](const std::string& file) { request_.rule_files.push_back(file); },
        "Add a rule file, which Z3 checks; can be repeated", Times::Many);
    app.add_flag_callback(
        "--trust-rules", [this] { request_.trust = Trust::Trusted; },
        "Accept rules that Z3 cannot decide");
    app.add_flag_callback(
        "--no-default-rules", [this] { request_.default_rules = false; },
        "Of the standard rule files, keep only the defs");
  }

  void add_simplify() {
    CLI::App& command = add_command(Command::Simplify, "simplify", "Print the simplified program",
                                    "--assume '0 <= j < w' -e '(i * w + j) // w'");
    add_choice(command, "--format", format_,
               {{"text", Format::Text},
                {"c", Format::C},
                {"tree", Format::Tree},
                {"dot", Format::Dot},
                {"json", Format::Json},
                {"smt2", Format::Smt2},
                {"egraph-json", std::nullopt}},
               "How to print the result (default: text)");
    command.add_flag("--types", request_.options.types, "Annotate each binding with its type");
    command.add_flag("--verify", request_.verify, "Have Z3 check each step of the result");
    command.add_flag("--explain", request_.options.explain, "Show the steps from input to result");
    command.add_flag("--stats", request_.options.statistics, "Show sizes, times and rule matches");
    CLI::Option* jsonl = command.add_flag(
        "--jsonl", request_.jsonl, R"(Simplify many programs: {"id", "source"} on each line)");
    add_value(
        command, "-j,--jobs", "N", [this](const std::string& word) { set_jobs(word); },
        "With --jsonl, use N threads (default: 1)")
        ->needs(jsonl);
  }

  void add_prove() {
    CLI::App& command =
        add_command(Command::Prove, "prove", "Print true, false with a counterexample, or unknown",
                    "--assume 'n > 0' -e 'n // 2 < n'");
    add_names(command, "--injective", request_.claim.injective,
              "Do distinct values of these give distinct outputs?");
    add_value(
        command, "--fits", "BITS", [this](const std::string& word) { set_bits(word); },
        "Do the outputs and all their parts fit this width?")
        ->excludes("--injective");
    command.add_flag("--suggest", request_.suggests, "Name facts that would make it true");
  }

  void add_rules_check() {
    CLI::App& rules = *app_.add_subcommand("rules", "Work with rule files")->footer("");
    rules.callback([&rules] {
      if (rules.get_subcommands().empty()) refuse("expected `rules check`");
    });
    CLI::App& check = *rules.add_subcommand("check", "Prove each rule with Z3");
    add_input(check, Command::CheckRules, "Rules (default: standard)",
              "-e 'halves: a // 2 + (a + 1) // 2 -> a'");
    add_rule_options(check);
  }

  void add_run() {
    CLI::App& command =
        add_command(Command::Run, "run", "Execute the program", "-e 'ceildiv(n, 128)' n=1000");
    command
        .add_option("VALUES", request_.values, "An input: an integer, True, False or a .npy file")
        ->type_name("NAME=VALUE");
    add_choice(command, "--device", request_.device,
               {{"auto", Device::Auto},
                {"cpu", Device::Cpu},
                {"cuda", Device::Cuda},
                {"interpreter", Device::Interpreter}},
               "Where to run (default: auto, a GPU only for much work)");
    add_value(
        command, "--out", "DIR", [this](const std::string& folder) { request_.out = folder; },
        "Write output k to DIR/k.npy, not to the screen");
    command.add_flag("--stats", request_.options.statistics, "Show the device, kernels and times");
  }

  void set_timeout(const std::string& word) {
    const double seconds = to_number(word);
    if (std::isnan(seconds) || seconds < 0 || seconds > kMaxTimeoutSeconds) {
      refuse("--timeout: expected 0 to {} seconds, as in 2.5, but found `{}`", kMaxTimeoutSeconds,
             word);
    }
    request_.options.timeout = std::chrono::duration<double>(seconds);
  }

  void set_bits(const std::string& word) {
    const double bits = to_number(word);
    if (bits != std::floor(bits) || bits < rules::kFewestBits || bits > rules::kMostBits) {
      refuse("--fits: expected {} to {}, but found `{}`", rules::kFewestBits, rules::kMostBits,
             word);
    }
    request_.claim.fits = static_cast<int>(bits);
  }

  void set_jobs(const std::string& word) {
    const double jobs = to_number(word);
    if (jobs != std::floor(jobs) || jobs < 1 || jobs > kMaxJobs) {
      refuse("--jobs: expected 1 to {}, but found `{}`", kMaxJobs, word);
    }
    request_.jobs = static_cast<unsigned>(jobs);
  }

  /// Checks what involves more than one argument.
  void finish() {
    finish_input();
    for (const std::string& value : request_.values) {
      if (value.find('=') == std::string::npos || value.starts_with('=')) {
        refuse("expected NAME=VALUE after the program, without spaces, but found `{}`", value);
      }
    }
    if (format_ != Format::Text &&
        (request_.options.types || (request_.jsonl && format_ != Format::C))) {
      refuse("--types goes only with --format text, and --jsonl with text or c");
    }
    request_.options.keep_egraph = !format_;
    request_.format = request_.options.types ? Format::Typed : format_.value_or(Format::Text);
  }

  void finish_input() {
    if (request_.command == Command::Run && request_.text && request_.file) {
      request_.values.insert(request_.values.begin(), *std::exchange(request_.file, {}));
    }
    if (request_.text && request_.file) {
      refuse("found both -e and the FILE `{}`; a text with spaces needs quotes", *request_.file);
    }
    if (request_.text || request_.file) return;
    if (request_.jsonl) {
      request_.file = "-";
    } else if (request_.command != Command::Repl && request_.command != Command::CheckRules) {
      refuse("give a FILE, - for standard input, or -e TEXT");
    }
  }

  CLI::App app_{"Simplify tensor shape arithmetic, and run the result", "shapesat"};
  Request request_;
  std::string (*generate_)(std::span<const CommandUsage>) = nullptr;
  /// Nothing for the e-graph.
  std::optional<Format> format_ = Format::Text;
};

}  // namespace

std::vector<std::string> split_names(std::string_view list) {
  std::vector<std::string> names;
  boost::split(names, list, [](char c) { return c == ','; });
  for (std::string& name : names) {
    boost::trim(name);
    if (name.empty()) throw Error(fmt::format("expected names as in i,j, but found `{}`", list));
  }
  return names;
}

std::variant<Request, ExitCode> parse_arguments(int count, char** arguments) {
  return Grammar().parse(count, arguments);
}

Rules load_rules(const Request& request) {
  Rules rules = request.default_rules ? Rules::standard() : Rules::standard_definitions();
  for (const std::string& file : request.rule_files) {
    rules = rules.with(read_source(file), request.trust, request.options.interrupt);
  }
  return rules;
}

}  // namespace shapesat::cli
