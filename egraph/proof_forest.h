// Congruence closure that remembers why: the proof forest of Nieuwenhuis and Oliveras.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "egraph/id_table.h"

namespace shapesat::egraph {

/// The caller's number for an equality that it asserted.
using Reason = std::uint32_t;
/// In place of a reason: the two terms have one operator, and their operands are equal.
inline constexpr Reason kCongruence = std::numeric_limits<Reason>::max();

/// Each merge adds one edge, between the very terms that were found equal. So two equal terms have
/// one path between them, and it uses nothing that was asserted after they became equal.
class ProofForest {
 public:
  struct Edge {
    Id to = kNoId;
    Reason reason = kCongruence;
  };

  /// Terms count up from 0. Each call makes a new one; two without operands are never congruent.
  Id add(std::uint32_t symbol, std::span<const Id> operands);
  void equate(Id a, Id b, Reason reason);

  [[nodiscard]] bool equal(Id a, Id b) const { return find(a) == find(b); }
  [[nodiscard]] std::span<const Id> operands(Id id) const {
    return {operands_.data() + terms_[id].first_operand, terms_[id].arity};
  }
  /// The edges that lead from one term to an equal one.
  [[nodiscard]] std::vector<Edge> path(Id from, Id to) const;

 private:
  struct Term {
    std::uint32_t symbol;
    std::uint32_t first_operand;
    std::uint32_t arity;
    /// Towards the root of its tree, which need not be the root of its class.
    Edge parent{};
    /// For the root of a class: its number of terms, and the terms that have one as an operand.
    std::size_t size = 1;
    std::vector<Id> users{};
  };
  struct Equation {
    Id a;
    Id b;
    Reason reason;
  };

  [[nodiscard]] Id find(Id id) const;
  void index(Id id);
  void merge_pending();
  void hang(Id id, Edge parent);

  std::vector<Term> terms_;
  std::vector<Id> operands_;
  mutable std::vector<Id> classes_;
  /// By symbol and the classes of the operands. Entries that have gone stale do no harm.
  IdTable signatures_;
  std::vector<Equation> pending_;
};

}  // namespace shapesat::egraph
