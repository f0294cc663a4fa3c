// Offers operators that reuse what a selection has paid for, or that two of its classes could
// share.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "egraph/id_table.h"
#include "rules/extract/resynthesis.h"

namespace shapesat::rules {

/// Fingerprints only suggest an operator. It is then built by the algebra and offered for whatever
/// it turns out to be, so a collision costs time and nothing else.
class Sharer {
 public:
  Sharer(Algebra& algebra, Choices& choices, Decomposer& decomposer)
      : algebra_(algebra), choices_(choices), decomposer_(decomposer) {}

  void clear();

  /// Compares the selected classes with each other, skipping the pairs that it has compared before.
  void find_overlaps(Circuit& circuit);
  /// What the last `find_overlaps` saw that could be shared.
  [[nodiscard]] std::span<const Hint> hints() const { return hints_; }
  /// Looks among all classes for one that a selected comparison could test against a literal.
  void find_sides();
  /// After `find_sides`, looks for any class that is one operator over two selected ones.
  void resubstitute();

 private:
  /// A member of a class. Of a comparison, the masks and the value describe what it tests.
  struct View {
    Id node = kNoId;
    ClassId id = kNoId;
    /// Its summands and their factors, or else its operands, each hashed to one bit.
    std::uint64_t terms = 0;
    std::uint64_t atoms = 0;
    /// Its value less its constant, modulo 2^64, with a random number for each atom.
    std::uint64_t value = 0;
    std::int64_t constant = 0;
    Kind kind = Kind::Leaf;
    bool is_polynomial = false;
    bool is_comparison = false;
    bool has_product = false;
    bool selected = false;
    bool compared = false;
    /// It is selected only as a part of longer chains of its own operator.
    bool is_link = false;
  };

  void add_views();
  void add_view(ClassId id, Id node);
  [[nodiscard]] std::span<View> views_of(ClassId id);
  [[nodiscard]] std::size_t window() const;
  void mark_links(Circuit& circuit);
  template <class Visit>
  void each_with_value(std::uint64_t value, Visit visit) const;

  void suggest(Id shared, const View& a, const View& b);
  void compare(const View& a, const View& b);
  void share_operands(const View& a, const View& b);
  void share_summands(const View& a, const View& b);
  void share_factors(const View& a, const View& b);
  void subtract(const View& target, const View& paid);
  void reuse_as_side(const View& comparison, const View& side);

  void combine(const View& a, const View& b);
  void offer(Op op, Id a, Id b);

  Algebra& algebra_;
  Choices& choices_;
  Decomposer& decomposer_;
  std::vector<View> views_;
  /// The polynomials of `views_`, by value.
  egraph::IdTable by_value_;
  /// Class `i` has the views from `view_ends_[i - 1]` to `view_ends_[i]`.
  std::vector<std::uint32_t> view_ends_;
  /// Indices of the selected views.
  std::vector<std::uint32_t> paid_;
  std::vector<Hint> hints_;
};

}  // namespace shapesat::rules
