// Reads source text into a program, inferring types and folding what they decide.
#pragma once

#include <memory>
#include <vector>

#include "frontend/tensor/program.h"
#include "rules/context/simplifier.h"

namespace shapesat::frontend {

struct ReadOptions {
  /// Sources that are read first, as a REPL's earlier entries are. Their outputs are ignored, and
  /// a later source may declare a name anew.
  std::vector<std::shared_ptr<const rules::Source>> earlier{};
  /// Each holds one condition, which is assumed of the inputs as they come in.
  std::vector<std::shared_ptr<const rules::Source>> assumptions{};
  /// If given, the ranks and dtypes that the program leaves open are taken from these.
  const Arguments* arguments = nullptr;
  /// Whose `def`s the program calls. Without it, the simplifier's.
  std::shared_ptr<const rules::RuleSet> definitions{};
  /// Read only the `backward_slice`, whose checks are the facts for `prove` and `bounds`.
  bool is_question = false;
  /// Read each unknown function as a tensor of integers, which a call indexes, so that it can run.
  bool has_tables = false;
};

/// A scalar program becomes its plain syntax graph. With tensors, branches or loops, symbolic
/// questions go to a `rules::Context` like `simplifier`; at `Effort::None` there are none, and
/// nothing is folded. Throws `rules::Error`.
[[nodiscard]] Program read_program(const std::shared_ptr<const rules::Source>& source,
                                   const rules::Simplifier& simplifier,
                                   const ReadOptions& options = {});

}  // namespace shapesat::frontend
