#include "frontend/cli/request.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <functional>
#include <utility>

namespace shapesat::cli {
namespace {

using Command = Request::Command;

constexpr unsigned kMaxJobs = 256;
constexpr double kMaxTimeoutSeconds = 1e6;

/// Adds an option that takes one of `choices` by name.
template <class Choice>
CLI::Option* add_choice(CLI::App& app, const std::string& name, Choice& target,
                        const std::vector<std::pair<std::string, Choice>>& choices,
                        const std::string& help) {
  std::string names;
  for (const auto& choice : choices) (names += names.empty() ? "" : "|") += choice.first;
  const auto choose = [=, &target](const std::string& word) {
    for (const auto& choice : choices) {
      if (choice.first == word) return void(target = choice.second);
    }
    throw CLI::ValidationError(name, "expected " + names + ", but found `" + word + "`");
  };
  return app.add_option_function<std::string>(name, choose, help)->type_name(names);
}

/// Adds an option that can be given many times, with one value each.
void add_repeated(CLI::App& app, const std::string& name, const std::string& value_name,
                  const std::function<void(std::string)>& add, const std::string& help) {
  app.add_option(name, help)->type_name(value_name)->take_all()->each(add);
}

class Grammar {
 public:
  Grammar() {
    app_.set_version_flag("--version", "shapesat " + std::string(version()));
    app_.require_subcommand(0, 1);
    app_.footer("Without a command, starts the REPL. Try: shapesat simplify -e 'x[1:-1].shape[0]'");
    add_shared_options(app_);
    add_simplify();
    add_command(Command::Prove, "prove", "Print true, false with a counterexample, or unknown");
    add_command(Command::Bounds, "bounds", "Print the lower and upper bound of each output");
    add_rules_check();
    add_choice(add_command(Command::Emit, "emit", "Print self-contained code"), "--target",
               request_.target,
               {{"cuda", Target::Cuda}, {"ptx", Target::Ptx}, {"cpp", Target::Cpp}},
               "The language (default: cuda)");
    add_run();
  }

  std::variant<Request, ExitCode> parse(int count, char** arguments) {
    try {
      app_.parse(count, arguments);
      finish();
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? ExitCode::Success : ExitCode::WrongUsage;
    }
    return request_;
  }

 private:
  void add_input(CLI::App& command, Command which, const std::string& help) {
    command.parse_complete_callback([this, which] { request_.command = which; });
    command.add_option("FILE", request_.file, help + ", or - for standard input")->type_name("");
    command.add_option("-e", request_.text, "Take TEXT in place of a file");
  }

  CLI::App& add_command(Command which, const std::string& name, const std::string& help) {
    CLI::App& command = *app_.add_subcommand(name, help)->footer("");
    add_input(command, which, "The program");
    add_shared_options(command);
    return command;
  }

  void add_shared_options(CLI::App& app) {
    add_repeated(
        app, "--assume", "COND",
        [this](std::string text) { request_.assumptions.push_back({"--assume", std::move(text)}); },
        "Take COND as a fact; can be repeated");
    add_choice(app, "--effort", request_.options.effort,
               {{"none", Effort::None},
                {"fast", Effort::Fast},
                {"default", Effort::Default},
                {"max", Effort::Max}},
               "How much work to spend");
    add_choice(app, "--prover", request_.options.prover,
               {{"auto", Prover::Auto}, {"z3", Prover::Z3}},
               "With z3, every side condition goes to Z3");
    app.add_option("--timeout", timeout_, "Stop each search after this long, with its best result")
        ->type_name("SECONDS");
    add_rule_options(app);
  }

  void add_rule_options(CLI::App& app) {
    add_repeated(
        app, "--rules", "FILE",
        [this](std::string file) { request_.rule_files.push_back(std::move(file)); },
        "Add a rule file, which Z3 checks; can be repeated");
    app.add_flag_callback(
        "--trust-rules", [this] { request_.trust = Trust::Trusted; },
        "Accept rules that Z3 cannot decide");
    app.add_flag_callback(
        "--no-default-rules", [this] { request_.default_rules = false; },
        "Of the standard rule files, keep only the defs");
  }

  void add_simplify() {
    CLI::App& command = add_command(Command::Simplify, "simplify", "Print the simplified program");
    add_choice(command, "--format", format_,
               {{"text", Format::Text},
                {"tree", Format::Tree},
                {"dot", Format::Dot},
                {"json", Format::Json},
                {"smt2", Format::Smt2},
                {"egraph-json", std::nullopt}},
               "How to print the result (default: text)");
    command.add_flag("--types", request_.options.types, "Annotate each binding with its type");
    command.add_flag("--verify", request_.verify, "Have Z3 check the whole result");
    command.add_flag("--explain", request_.options.explain, "Show the steps from input to result");
    command.add_flag("--stats", request_.options.statistics, "Show sizes, times and rule matches");
    CLI::Option* jsonl = command.add_flag(
        "--jsonl", request_.jsonl, R"(Simplify many programs: {"id", "source"} on each line)");
    command.add_option("-j,--jobs", request_.jobs, "Use N threads (default: 1)")
        ->type_name("N")
        ->check(CLI::Range(1U, kMaxJobs).description(""))
        ->needs(jsonl);
  }

  void add_rules_check() {
    CLI::App& rules = *app_.add_subcommand("rules", "Work with rule files: `rules check [FILE]`");
    rules.require_subcommand(1)->footer("");
    CLI::App& check = *rules.add_subcommand("check", "Prove each rule with Z3");
    add_input(check, Command::CheckRules, "A rule file (default: the standard ones)");
    add_rule_options(check);
  }

  void add_run() {
    CLI::App& command = add_command(Command::Run, "run", "Execute the program");
    command.add_option("VALUES", request_.values, "NAME=VALUE: an integer or a .npy file")
        ->type_name("");
    add_choice(command, "--device", request_.device,
               {{"auto", Device::Auto},
                {"cpu", Device::Cpu},
                {"cuda", Device::Cuda},
                {"interpreter", Device::Interpreter}},
               "Where to run (default: auto, a GPU if there is one)");
    command.add_option("--out", request_.out, "Write output k to DIR/k.npy, not to the screen")
        ->type_name("DIR");
    command.add_flag("--stats", request_.options.statistics, "Show the device, kernels and times");
  }

  /// Checks what involves more than one argument.
  void finish() {
    if (request_.command == Command::Run && request_.text && request_.file) {
      request_.values.insert(request_.values.begin(), *std::exchange(request_.file, {}));
    }
    if (request_.text && request_.file) throw CLI::ValidationError("give FILE or -e, not both");
    if (request_.jsonl && !request_.text && !request_.file) request_.file = "-";
    const bool needs_input =
        request_.command != Command::Repl && request_.command != Command::CheckRules;
    if (needs_input && !request_.text && !request_.file) {
      throw CLI::ValidationError("give a FILE, - for standard input, or -e TEXT");
    }
    for (const std::string& value : request_.values) {
      if (value.find('=') == std::string::npos || value.starts_with('=')) {
        throw CLI::ValidationError("expected NAME=VALUE, but found `" + value + "`");
      }
    }
    if (timeout_) {
      const bool in_range = *timeout_ >= 0 && *timeout_ <= kMaxTimeoutSeconds;
      if (!in_range) throw CLI::ValidationError("--timeout", "expected 0 to 1000000 seconds");
      request_.options.timeout = std::chrono::duration<double>(*timeout_);
    }
    if (format_ != Format::Text && (request_.options.types || request_.jsonl)) {
      throw CLI::ValidationError("--types and --jsonl go only with --format text");
    }
    request_.options.keep_egraph = !format_;
    request_.format = request_.options.types ? Format::Typed : format_.value_or(Format::Text);
  }

  CLI::App app_{"Simplifies tensor shape arithmetic, and runs the result.", "shapesat"};
  Request request_;
  /// Nothing for the e-graph.
  std::optional<Format> format_ = Format::Text;
  std::optional<double> timeout_;
};

}  // namespace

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
