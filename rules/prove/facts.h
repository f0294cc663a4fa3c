// The conditions that are taken to be true, indexed by what they speak of.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "rules/algebra/algebra.h"

namespace shapesat::rules {

/// What a fact says of one term's range or residue goes into that term's `Knowledge`, and the
/// fact's own range becomes true. It is also listed here, unless it only bounds a variable.
class Facts {
 public:
  explicit Facts(Algebra& algebra) : algebra_(algebra) {}

  /// Call when the algebra is reset.
  void reset();

  /// Returns false if the analyses show that it contradicts the earlier facts.
  bool add(Id condition);
  /// Narrows a term without listing a fact. Returns false if nothing is left.
  bool narrow(Id id, const Interval& range, const Residue& residue = {});

  /// In the order they were added. None is an `And`.
  [[nodiscard]] std::span<const Id> all() const { return listed_; }

  /// Visits, newest first and until `visit` returns true, the facts that have `term` among their
  /// nearer subterms. So a query need not scan them all.
  template <class Visit>
  bool any_about(Id term, Visit&& visit) const {
    for (Id at = term < newest_.size() ? newest_[term] : kNoId; at != kNoId;
         at = mentions_[at].older) {
      if (visit(mentions_[at].fact)) return true;
    }
    return false;
  }

  /// The leaves that listed facts mention.
  [[nodiscard]] LeafSet leaves() const { return leaves_; }
  /// Changes whenever more becomes known.
  [[nodiscard]] std::uint32_t version() const { return version_; }

 private:
  struct Mention {
    Id fact;
    Id older;
  };

  bool add_literal(Id condition);
  bool add_nonzero(Id difference);
  bool add_bounds(Id term, const Interval& allowed);
  bool bound_summands(Id sum);
  bool bound_dividend(Id remainder);
  void list(Id fact);

  Algebra& algebra_;
  std::vector<Id> listed_;
  std::vector<Id> newest_;
  std::vector<Mention> mentions_;
  LeafSet leaves_ = 0;
  std::uint32_t version_ = 0;
};

}  // namespace shapesat::rules
