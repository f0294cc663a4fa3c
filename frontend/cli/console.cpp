#include "frontend/cli/console.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ios>

#include "frontend/api/expr_terms.h"
#include "rules/text/parser.h"

namespace shapesat::cli {
namespace {

constexpr std::string_view kPlain;
constexpr std::string_view kRed = "\033[31m";
constexpr std::string_view kYellow = "\033[33m";

bool shows_colour(std::FILE* stream) {
  const char* refused = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(fileno(stream)) != 0 && (refused == nullptr || *refused == '\0') &&
         terminal != nullptr && std::string_view(terminal) != "dumb";
}

bool print(std::FILE* stream, std::string_view colour, std::string_view text) {
  if (text.empty()) return true;
  if (text.ends_with('\n')) text.remove_suffix(1);
  const std::string line = !colour.empty() && shows_colour(stream)
                               ? fmt::format("{}{}\033[0m\n", colour, text)
                               : fmt::format("{}\n", text);
  return std::fwrite(line.data(), 1, line.size(), stream) == line.size() &&
         std::fflush(stream) == 0;
}

std::string counterexample(const Proof& proof) {
  std::vector<std::string> values;
  for (const auto& [name, value] : proof.counterexample) {
    values.push_back(fmt::format("{}={}", name, value));
  }
  return fmt::to_string(fmt::join(values, ", "));
}

}  // namespace

void print_result(std::string_view text) {
  if (!print(stdout, kPlain, text)) {
    throw Error(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
  }
}

void print_report(std::string_view text) { print(stderr, kPlain, text); }
void print_note(std::string_view text) { print(stderr, kYellow, text); }
void print_error(std::string_view text) { print(stderr, kRed, text); }

std::string describe(const std::exception& error) {
  if (const auto* failure = dynamic_cast<const std::ios::failure*>(&error)) {
    return "cannot read the input: " + failure->code().message();
  }
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

std::string describe(const Proof& proof) {
  if (proof.verdict != Verdict::False) return proof.verdict == Verdict::True ? "true" : "unknown";
  return proof.counterexample.empty() ? "false" : "false\ncounterexample: " + counterexample(proof);
}

std::string describe(const std::vector<Bounds>& bounds) {
  std::string text;
  for (const auto& [low, high] : bounds) {
    text += fmt::format("[{}, {}]\n", low ? std::to_string(*low) : "-inf",
                        high ? std::to_string(*high) : "inf");
  }
  return text;
}

std::string describe(const std::vector<SymbolicBounds>& bounds) {
  std::string text;
  for (const auto& [low, high] : bounds) {
    text += fmt::format("[{}, {}]\n", low ? api::to_line(*low, rules::kMaxNesting) : "-inf",
                        high ? api::to_line(*high, rules::kMaxNesting) : "inf");
  }
  return text;
}

Verdict print_proof(Simplifier& simplifier, const Program& program, const Claim& claim,
                    bool suggests) {
  const Proof proof = simplifier.prove(program, claim);
  print_result(describe(proof));
  if (!suggests || proof.verdict == Verdict::True) return proof.verdict;
  const std::vector<Expr> facts = simplifier.suggest(program, claim);
  for (const Expr& fact : facts) print_result("true if: " + fact.text());
  if (facts.empty()) print_note("note: no simple fact was found that makes it true");
  return proof.verdict;
}

void note_stop(const Result& result, Effort effort) {
  const std::string_view stop = result.stop();
  const bool by_backstop = stop == "timeout" || stop == "interrupted";
  // The lower efforts are meant to stop early, and saturation to run only a few iterations.
  if (by_backstop ||
      (effort >= Effort::Default && (stop == "work limit" || stop == "node limit"))) {
    print_note(fmt::format("note: stopped early ({}); this is the best result so far", stop));
  }
}

Verification verify(const Result& result, const Options& options) {
  Verification found = result.verify(options);
  if (found.verdict == Verdict::False) {
    throw Error(
        fmt::format("verification failed: {}, is false at {}", found.step, counterexample(found)));
  }
  return found;
}

}  // namespace shapesat::cli
