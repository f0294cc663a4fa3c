#include "egraph/proof_forest.h"

#include <algorithm>
#include <array>
#include <unordered_set>
#include <utility>

namespace shapesat::egraph {

Id ProofForest::add(std::uint32_t symbol, std::span<const Id> operands) {
  const auto id = static_cast<Id>(terms_.size());
  terms_.push_back({symbol, static_cast<std::uint32_t>(operands_.size()),
                    static_cast<std::uint32_t>(operands.size())});
  operands_.insert(operands_.end(), operands.begin(), operands.end());
  classes_.push_back(id);
  for (const Id operand : operands) terms_[find(operand)].users.push_back(id);
  if (!operands.empty()) index(id);
  merge_pending();
  return id;
}

void ProofForest::equate(Id a, Id b, Reason reason) {
  pending_.push_back({a, b, reason});
  merge_pending();
}

Id ProofForest::find(Id id) const {
  while (classes_[id] != id) id = classes_[id] = classes_[classes_[id]];
  return id;
}

void ProofForest::index(Id id) {
  std::uint64_t hash = mix(0, terms_[id].symbol + 1ULL);
  for (const Id operand : operands(id)) hash = mix(hash, find(operand));
  const Id twin = signatures_.find(hash, [&](Id other) {
    return other != id && terms_[other].symbol == terms_[id].symbol &&
           std::ranges::equal(operands(id), operands(other),
                              [&](Id a, Id b) { return equal(a, b); });
  });
  if (twin == kNoId) {
    signatures_.insert(hash, id);
  } else {
    pending_.push_back({id, twin, kCongruence});
  }
}

void ProofForest::merge_pending() {
  while (!pending_.empty()) {
    auto [small, large, reason] = pending_.back();
    pending_.pop_back();
    if (equal(small, large)) continue;
    if (terms_[find(small)].size > terms_[find(large)].size) std::swap(small, large);
    hang(small, {large, reason});
    Term& absorbed = terms_[find(small)];
    Term& root = terms_[find(large)];
    classes_[find(small)] = find(large);
    root.size += absorbed.size;
    for (const Id user : std::exchange(absorbed.users, {})) {
      root.users.push_back(user);
      index(user);
    }
  }
}

/// Turns the edges above `id` around, so that its whole tree hangs from `parent`.
void ProofForest::hang(Id id, Edge parent) {
  while (id != kNoId) {
    const Edge old = std::exchange(terms_[id].parent, parent);
    parent = {id, old.reason};
    id = old.to;
  }
}

std::vector<ProofForest::Edge> ProofForest::path(Id from, Id to) const {
  // Both ends climb in turn, so the work follows the path and not the depth of the tree.
  std::array<Id, 2> climbers{from, to};
  std::unordered_set<Id> passed;
  Id meeting = kNoId;
  for (std::size_t turn = 0; meeting == kNoId; turn ^= 1U) {
    Id& climber = climbers[turn];
    if (climber == kNoId) continue;
    if (!passed.insert(climber).second) meeting = climber;
    climber = terms_[climber].parent.to;
  }
  std::vector<Edge> edges;
  for (Id id = from; id != meeting; id = edges.back().to) edges.push_back(terms_[id].parent);
  const auto ascent = static_cast<std::ptrdiff_t>(edges.size());
  for (Id id = to; id != meeting; id = terms_[id].parent.to) {
    edges.push_back({id, terms_[id].parent.reason});
  }
  std::reverse(edges.begin() + ascent, edges.end());
  return edges;
}

}  // namespace shapesat::egraph
