// Tries the rule files' proposals inside the outputs, and keeps those that are proved harmless.
#pragma once

#include <vector>

#include "egraph/id_map.h"
#include "rules/guess/guesser.h"

namespace shapesat::rules {

/// A proposal changes a subterm's value, as dropping an operand of `max` does. Samples find the
/// nearest term above it whose value seems to stay the same, and the prover confirms that. This
/// uses a branch's condition, or an enclosing clamp, without putting either in the e-graph.
class Proposer : public Guesser {
 public:
  using Guesser::Guesser;

  /// Updates `roots`, which must be tracked, to the best terms found.
  void run(std::span<Id> roots, const Limits& limits);

 private:
  class Attempt;

  /// Lists the terms below `roots` in `cone_`, children first. False if there are too many.
  bool gather_cone(std::span<const Id> roots, std::size_t most);
  bool improve();
  bool try_replacement(std::size_t at, Id replacement, const Rule& rule);
  /// Below `parent` only, unless that is `kNoId`.
  bool substitute(std::size_t at, Id replacement, Id parent, const Rule& rule);
  /// Whether the two were proved equal, and so merged.
  bool settle(Id before, Id after, const Rule& rule);

  std::vector<Id> cone_;
  /// By node: its place in the cone.
  egraph::IdMap<Id> places_{kNoId};
  /// By place: what the node has become.
  std::vector<Id> images_;
  bool improved_ = false;
};

}  // namespace shapesat::rules
