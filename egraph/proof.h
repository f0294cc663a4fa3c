// A proof read off a proof forest, in a form that can be checked one link at a time.
#pragma once

#include <set>
#include <unordered_set>
#include <utility>
#include <vector>

#include "egraph/proof_forest.h"

namespace shapesat::egraph {

/// That `from` equals `to`, along `links`. A link by congruence relies on an earlier chain, in
/// either direction, for each pair of operands that differ. Chains are shared, so a proof of a DAG
/// does not unfold into a tree.
struct Chain {
  Id from = kNoId;
  Id to = kNoId;
  std::vector<ProofForest::Edge> links;
};

class Proof {
 public:
  /// Adds what it takes to show that two terms, which `forest` must have joined, are equal.
  void show(const ProofForest& forest, Id from, Id to);

  [[nodiscard]] const std::vector<Chain>& chains() const { return chains_; }
  /// The asserted equalities that the chains use, each once, in the order in which a rewriting of
  /// `from` into `to` would first need them.
  [[nodiscard]] const std::vector<Reason>& reasons() const { return reasons_; }

 private:
  std::vector<Chain> chains_;
  std::vector<Reason> reasons_;
  std::set<std::pair<Id, Id>> shown_;
  std::unordered_set<Reason> used_;
};

}  // namespace shapesat::egraph
