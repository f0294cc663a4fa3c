// What the command line asks for.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "shapesat/shapesat.h"

namespace shapesat::cli {

enum class ExitCode : std::uint8_t {
  Success = 0,
  /// Wrong input or a failed check.
  Failure = 1,
  WrongUsage = 2,
  Unknown = 3,
  False = 4,
};

inline constexpr std::array<std::pair<std::string_view, Effort>, 4> kEfforts{{
    {"none", Effort::None},
    {"fast", Effort::Fast},
    {"default", Effort::Default},
    {"max", Effort::Max},
}};

inline constexpr std::array<std::pair<std::string_view, Cost>, 2> kCosts{
    {{"size", Cost::Size}, {"gpu", Cost::Gpu}}};
inline constexpr std::array<std::pair<std::string_view, Syntax>, 2> kSyntaxes{
    {{"text", Syntax::Python}, {"c", Syntax::C}}};

/// The names in `i,j` or `i, j`. Throws `Error` if one is missing.
[[nodiscard]] std::vector<std::string> split_names(std::string_view list);

struct Request {
  enum class Command : std::uint8_t { Repl, Simplify, Prove, Bounds, CheckRules, Emit, Run };

  Command command = Command::Repl;
  /// `-` is standard input.
  std::optional<std::string> file;
  /// After `-e`.
  std::optional<std::string> text;
  Syntax syntax = Syntax::Python;
  std::vector<Source> assumptions;

  std::vector<std::string> rule_files;
  Trust trust = Trust::Proved;
  bool default_rules = true;
  /// With `keep_egraph`, the e-graph is printed in place of the program.
  Options options;

  Format format = Format::Text;
  bool verify = false;
  bool jsonl = false;
  unsigned jobs = 1;

  Claim claim;
  bool suggests = false;
  /// The names after `bounds --over`.
  std::vector<std::string> over;

  Target target = Target::Cuda;
  Device device = Device::Auto;
  /// Each is `NAME=VALUE`.
  std::vector<std::string> values;
  std::optional<std::string> out;
};

/// Gives an exit code instead if it has printed help, the version or a usage error.
[[nodiscard]] std::variant<Request, ExitCode> parse_arguments(int count, char** arguments);

/// Reads the standard rules and the request's rule files.
[[nodiscard]] Rules load_rules(const Request& request);

}  // namespace shapesat::cli
