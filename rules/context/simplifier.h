// Simplifies, proves and bounds whole scalar programs, as a client of a context.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rules/context/context.h"
#include "rules/options.h"
#include "rules/term/interval.h"
#include "rules/term/rule_set.h"
#include "rules/term/scalar_program.h"
#include "rules/term/verdict.h"

namespace shapesat::rules {

struct Simplified {
  /// Gives the same values, rejects the same inputs, and its outputs are no larger. It keeps the
  /// assumptions as they were, and has no `Evaluate` checks but for the input's own when the
  /// input is returned whole.
  ScalarProgram program;
  /// Why the search ended: `saturated`, or the limit that it met.
  std::string_view stop;
  Statistics statistics;
  /// Both are filled only with `Options::explain`.
  ScalarProgram input;
  Derivation derivation;
  /// Filled only with `Options::keep_egraph`, in the JSON form that egg's tools read.
  std::string egraph_json;
};

/// Cheap to reuse, and remembers nothing from one call to the next. Use one per thread; they can
/// share a rule set. Each call adds its results to `terms`, and throws `Error` at the check that
/// contradicts the assumptions or the checks before it.
class Simplifier {
 public:
  /// Throws `Error` at a rule whose left side cannot be matched.
  explicit Simplifier(std::shared_ptr<const RuleSet> rules, Options options = {});

  [[nodiscard]] const RuleSet& rules() const;
  [[nodiscard]] const Options& options() const { return options_; }
  void set_options(const Options& options) { options_ = options; }
  /// Another with the same rules and options, but for the cost.
  [[nodiscard]] Simplifier with_cost(Cost cost) const;

  /// A new context with these rules and options. See its constructor.
  [[nodiscard]] Context context(Terms& terms, Derivation* derivation = nullptr) const;
  /// A new context whose facts are that `program` accepts its inputs.
  [[nodiscard]] Context context_after(Terms& terms, const ScalarProgram& program);

  [[nodiscard]] Simplified simplify(Terms& terms, const ScalarProgram& program);
  /// Whether every output is true (or non-zero) wherever the program accepts its inputs.
  [[nodiscard]] Decision prove(Terms& terms, const ScalarProgram& program);
  /// A range for each output, 0 to 1 for a bool. A side that is limited only by the variables
  /// being int64 is infinite.
  [[nodiscard]] std::vector<Interval> bounds(Terms& terms, const ScalarProgram& program);

 private:
  Simplifier() = default;

  /// The context that is kept from call to call, with the program's assumptions as its facts.
  Context& start(Terms& terms, const ScalarProgram& program, Derivation* derivation,
                 Context::Variables variables);

  std::shared_ptr<const Rulebook> rulebook_;
  Options options_;
  std::optional<Context> context_;
};

}  // namespace shapesat::rules
