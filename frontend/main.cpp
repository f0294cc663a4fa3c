// The commands of the `shapesat` program. See docs/commands.md.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <iostream>
#include <sstream>

#include "frontend/api/access.h"
#include "frontend/cli/batch.h"
#include "frontend/cli/console.h"
#include "frontend/cli/input.h"
#include "frontend/cli/request.h"
#include "frontend/cli/values.h"
#include "frontend/repl/repl.h"
#include "rules/load/checker.h"

namespace shapesat::cli {
namespace {

ExitCode simplify_lines(const Request& request) {
  std::istringstream text(request.text.value_or(""));
  std::ifstream file;
  std::istream* input = request.text ? &text : &std::cin;
  if (request.file == "-") note_typed_input();
  if (request.file.value_or("-") != "-") {
    input = &file;
    file.open(*request.file, std::ios::binary);
    // A folder opens, but cannot be read.
    if (file.peek(); file.fail()) {
      throw Error(fmt::format("cannot read {}: {}", *request.file, std::strerror(errno)));
    }
  }
  const bool succeeded = simplify_batch(*input, request, load_rules(request));
  return succeeded ? ExitCode::Success : ExitCode::Failure;
}

ExitCode simplify(Simplifier& simplifier, const Program& program, const Request& request) {
  const Result result = simplifier.simplify(program);
  const Verification found = request.verify ? verify(result, request.options) : Verification{};
  print_result(request.options.keep_egraph ? result.egraph_json()
                                           : result.program().text(request.format));
  note_stop(result, request.options.effort);
  if (request.options.explain) print_report(result.explanation());
  if (request.options.statistics) print_report(result.statistics());
  if (found.verdict == Verdict::True) {
    print_report(fmt::format("verified by Z3, in {} steps", found.steps));
  } else if (request.verify) {
    print_note(fmt::format("note: not verified, as Z3 could not decide {} of {} steps, such as {}",
                           found.undecided, found.steps, found.step));
  }
  return ExitCode::Success;
}

ExitCode prove(Simplifier& simplifier, const Program& program, const Request& request) {
  const Verdict verdict = print_proof(simplifier, program, request.claim, request.suggests);
  if (verdict == Verdict::True) return ExitCode::Success;
  return verdict == Verdict::False ? ExitCode::False : ExitCode::Unknown;
}

ExitCode run(Simplifier& simplifier, const Program& program, const Request& request) {
  const std::map<std::string, Tensor> inputs = read_inputs(request.values);
  Executable executable = simplifier.compile(program, request.device);
  const std::vector<Tensor> outputs = executable.run(inputs);
  for (const std::string& note : executable.notes()) print_note("note: " + note);
  if (request.options.statistics) print_report(executable.statistics());
  if (request.out) {
    write_outputs(*request.out, outputs);
  } else {
    for (const Tensor& output : outputs) print_result(describe(output));
  }
  return ExitCode::Success;
}

ExitCode check_rules(const Request& request) {
  const Rules loaded = load_rules(request);
  const rules::RuleSet& set = *api::Access::of(loaded).set;
  const std::vector<rules::RuleReport> reports =
      request.text || request.file ? rules::check_rules(set, api::decode(read_input(request)))
                                   : rules::check_rules(set);
  std::size_t proved = 0;
  std::size_t on_bits = 0;
  std::vector<std::string_view> on_int64;
  for (const rules::RuleReport& report : reports) {
    if (report.verdict == rules::Verdict::Holds) {
      ++proved;
      on_bits += report.has_bit_operators ? 1 : 0;
      if (report.domain == rules::Domain::Int64) on_int64.push_back(report.rule);
    } else {
      print_error(rules::Error(report.place, report.message).what());
    }
  }
  print_result(fmt::format("{} of {} rules proved", proved, reports.size()));
  if (on_bits > on_int64.size())
    print_result(
        fmt::format("with bit operators, for all integers: {}", on_bits - on_int64.size()));
  if (!on_int64.empty())
    print_result(fmt::format("with bit operators, for all of int64: {} ({})", on_int64.size(),
                             fmt::join(on_int64, ", ")));
  return proved == reports.size() ? ExitCode::Success : ExitCode::Failure;
}

ExitCode execute(const Request& request) {
  using Command = Request::Command;
  if (request.command == Command::Repl) return run_repl(request);
  if (request.command == Command::CheckRules) return check_rules(request);
  if (request.jsonl) return simplify_lines(request);

  Simplifier simplifier(request.options, load_rules(request));
  const Program program = read_program(simplifier, request);
  if (request.command == Command::Simplify) return simplify(simplifier, program, request);
  if (request.command == Command::Prove) return prove(simplifier, program, request);
  if (request.command == Command::Run) return run(simplifier, program, request);
  if (request.command == Command::Emit) {
    print_result(simplifier.emit(program, request.target));
  } else {
    print_result(request.over.empty() ? describe(simplifier.bounds(program))
                                      : describe(simplifier.bounds(program, request.over)));
  }
  return ExitCode::Success;
}

}  // namespace
}  // namespace shapesat::cli

int main(int count, char** arguments) {
  using namespace shapesat::cli;
  // Gives std::cin a buffer. All output goes through stdio.
  std::ios::sync_with_stdio(false);
  try {
    const std::variant<Request, ExitCode> parsed = parse_arguments(count, arguments);
    const auto* request = std::get_if<Request>(&parsed);
    return static_cast<int>(request != nullptr ? execute(*request) : std::get<ExitCode>(parsed));
  } catch (const std::exception& error) {
    print_error(describe(error));
    return static_cast<int>(ExitCode::Failure);
  }
}
