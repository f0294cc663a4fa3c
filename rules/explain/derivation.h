// The equalities that one simplification relied on, over plain terms.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "rules/term/term.h"
#include "rules/term/verdict.h"

namespace shapesat::rules {

struct ProvedCondition {
  TermId claim = kNoTerm;
  Method method = Method::Analysis;
};

/// `before == after` wherever the facts hold, reading `a // 0` as 0 and `a % 0` as `a`.
struct Step {
  enum class Reason : std::uint8_t {
    /// True everywhere by arithmetic on literals, the ring laws, the order and grouping of
    /// operands, or moving terms across a comparison.
    NormalForm,
    /// The two sides of rule `name`, with `bindings` in place of its variables.
    Rule,
    /// Guessed by the proposal or template `name`, then proved as its one condition.
    Proposal,
    /// The facts leave one value, or state this equality. Proved as its one condition.
    Facts,
  };

  Reason reason = Reason::NormalForm;
  TermId before = kNoTerm;
  TermId after = kNoTerm;
  std::string name{};
  std::vector<TermId> bindings{};
  std::vector<ProvedCondition> conditions{};
  /// The facts in force: `(first and second) and third`. `kNoTerm` for none.
  TermId facts = kNoTerm;
  /// Whether the steps before it should already join its sides.
  bool is_summary = false;
};

/// Unordered, and with dead ends. Its congruence closure joins each output to its result.
using Derivation = std::vector<Step>;

/// The terms that were simplified while a program was read, and the steps that this took.
struct EarlyWork {
  struct Fold {
    TermId before = kNoTerm;
    TermId after = kNoTerm;
  };

  std::vector<Fold> folds;
  Derivation derivation;
  /// Those taken under the facts of a branch or a loop, which explain nothing outside it.
  Derivation local_steps;
  /// Single operators that were folded for their literals or their form alone.
  std::vector<Fold> literal_folds;
};

}  // namespace shapesat::rules
