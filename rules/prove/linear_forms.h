// Integer linear forms over a few numbered unknowns, in one pool.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "rules/algebra/checked.h"
#include "rules/term/interval.h"

namespace shapesat::rules::linear {

using Unknown = std::uint32_t;
/// So that a set of unknowns is one word.
inline constexpr Unknown kMostUnknowns = 64;

[[nodiscard]] constexpr std::uint64_t bit(std::uint32_t index) { return std::uint64_t{1} << index; }

[[nodiscard]] constexpr Unknown lowest(std::uint64_t set) {
  return static_cast<Unknown>(std::countr_zero(set));
}

template <class Visit>
void for_each_in(std::uint64_t set, const Visit& visit) {
  for (; set != 0; set &= set - 1) visit(lowest(set));
}

[[nodiscard]] inline std::int64_t narrowed(Wide value) {
  if (!fits_int64(value)) throw Overflow{};
  return static_cast<std::int64_t>(value);
}

struct Entry {
  std::int64_t weight;
  Unknown unknown;
};

/// `constant` plus a stretch of the pool's entries. As a constraint it says `form >= 0`.
struct Form {
  std::int64_t constant = 0;
  std::uint32_t first = 0;
  std::uint32_t size = 0;

  /// Whether they are one stored form, not whether they have the same value.
  friend constexpr bool operator==(const Form&, const Form&) = default;
};

/// A form in the making.
class Row {
 public:
  /// Leaves `weights_` unset: only those in `used_` are ever read.
  explicit Row(std::int64_t constant = 0) : constant_(constant) {}

  void add_constant(std::int64_t value) { constant_ = checked_add(constant_, value); }
  void add(Unknown unknown, std::int64_t weight) {
    weights_[unknown] =
        (used_ & bit(unknown)) != 0 ? checked_add(weights_[unknown], weight) : weight;
    used_ |= bit(unknown);
  }

 private:
  friend class Forms;

  std::array<std::int64_t, kMostUnknowns> weights_;
  std::uint64_t used_ = 0;
  std::int64_t constant_;
};

class Forms {
 public:
  void clear() { entries_.clear(); }

  /// The span lasts until the next form is stored.
  [[nodiscard]] std::span<const Entry> entries(const Form& form) const {
    return {entries_.data() + form.first, form.size};
  }

  [[nodiscard]] std::uint64_t unknowns(const Form& form) const {
    std::uint64_t set = 0;
    for (const Entry& entry : entries(form)) set |= bit(entry.unknown);
    return set;
  }

  [[nodiscard]] Form single(Unknown unknown, std::int64_t weight = 1) {
    entries_.push_back({weight, unknown});
    return {0, static_cast<std::uint32_t>(entries_.size() - 1), 1};
  }

  /// `row += factor * form`.
  void add(Row& row, const Form& form, std::int64_t factor) const {
    row.add_constant(checked_mul(form.constant, factor));
    for (const Entry& entry : entries(form)) {
      row.add(entry.unknown, checked_mul(entry.weight, factor));
    }
  }

  [[nodiscard]] Form store(const Row& row) {
    const auto first = static_cast<std::uint32_t>(entries_.size());
    for (std::uint64_t left = row.used_; left != 0; left &= left - 1) {
      const Unknown unknown = lowest(left);
      const std::int64_t weight = row.weights_[unknown];
      if (weight > kLargestWeight || weight < -kLargestWeight) throw Overflow{};
      if (weight != 0) entries_.push_back({weight, unknown});
    }
    return {row.constant_, first, static_cast<std::uint32_t>(entries_.size()) - first};
  }

  /// Stores `row >= 0` without a common factor, which rounds its constant down.
  [[nodiscard]] Form constraint(const Row& row);
  /// The constraint that holds at the integer points where `form >= 0` does not.
  [[nodiscard]] Form opposite(const Form& form);

  /// The form at `vector`, without its constant.
  [[nodiscard]] Wide slope(const Form& form, const std::int64_t* vector) const {
    Wide total = 0;
    for (const Entry& entry : entries(form)) total += Wide{entry.weight} * vector[entry.unknown];
    return total;
  }

 private:
  /// With weights this small, a form's value at any int64 vector fits `Wide`.
  static constexpr std::int64_t kLargestWeight = std::int64_t{1} << 56U;

  std::vector<Entry> entries_;
};

}  // namespace shapesat::rules::linear
