// The conditions that are taken to be true, indexed by what they speak of.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "rules/algebra/algebra.h"

namespace shapesat::rules {

/// Listed facts, with every leaf that they have. Other facts say nothing of these leaves.
struct Component {
  SmallVector<Id> facts;
  Leaves leaves;
};

/// What a fact says of one term's range or residue goes into that term's `Knowledge`, and the
/// fact's own range becomes true. It is also listed here, unless it only bounds a variable. None
/// that is listed is an `And`.
class Facts {
 public:
  explicit Facts(Algebra& algebra) : algebra_(algebra) {}

  /// Call when the algebra is reset.
  void reset();

  /// Scopes, which must open and end with the algebra's.
  void push() { scopes_.push_back({mentions_.size(), equations_, version_}); }
  void pop();

  /// Returns false if the analyses show that it contradicts the earlier facts.
  bool add(Id condition);
  /// The same, but it is listed and passed down to its parts even if it is known to be true.
  bool restate(Id condition);
  /// Narrows a leaf without listing a fact. Returns false if nothing is left.
  bool bound(Id leaf, const Interval& range) { return add_bounds(leaf, range); }

  /// A term whose range a fact has narrowed to one value, which is handed out once, or `kNoId`.
  [[nodiscard]] Id take_constant();

  [[nodiscard]] bool empty() const { return mentions_.empty(); }
  /// Whether a listed fact says that a term is 0.
  [[nodiscard]] bool has_equations() const { return equations_ > 0; }
  /// Whether a listed fact has this leaf, or has this term among its nearer subterms.
  [[nodiscard]] bool mention(Id term) const { return newest(term) != kNoId; }
  [[nodiscard]] bool is_listed(Id condition) const {
    return any_about(condition, [&](Id fact) { return fact == condition; });
  }
  /// Adds to `component` the facts that are tied to `term` by shared leaves, nearest first. Returns
  /// false if they are more than `most`, or if some may be missing.
  bool gather(Id term, std::size_t most, Component& component) const;

  /// Visits, newest first and until `visit` returns true, the facts that have `term` among their
  /// nearer subterms. So a query need not scan them all.
  template <class Visit>
  bool any_about(Id term, Visit&& visit) const {
    for (Id at = newest(term); at != kNoId; at = mentions_[at].older) {
      if (visit(mentions_[at].fact)) return true;
    }
    return false;
  }

  /// Rises whenever more becomes known, and falls back when a scope ends.
  [[nodiscard]] Version version() const { return version_; }

 private:
  struct Mention {
    Id term;
    Id fact;
    Id older;
  };
  struct Scope {
    std::size_t mentions;
    std::size_t equations;
    Version version;
  };

  [[nodiscard]] Id newest(Id term) const { return term < newest_.size() ? newest_[term] : kNoId; }
  bool narrow(Id id, const Interval& range, const Residue& residue = {});
  bool add_literal(Id condition);
  bool add_nonzero(Id difference);
  bool add_bounds(Id term, const Interval& allowed);
  bool bound_operands(Id term);
  bool meet_opposite(Id sum);
  bool bound_factors(Id product);
  bool bound_summands(Id sum);
  bool bound_dividend(Id remainder);
  void list(Id fact);

  Algebra& algebra_;
  std::vector<Id> newest_;
  std::vector<Mention> mentions_;
  std::vector<Id> constants_;
  std::vector<Scope> scopes_;
  std::size_t equations_ = 0;
  Version version_ = 1;
  mutable egraph::IdMap<bool> gathered_;
};

}  // namespace shapesat::rules
