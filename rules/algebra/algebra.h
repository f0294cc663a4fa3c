// The e-graph of integer terms in normal form, and the constructors that keep them so.
#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "egraph/id_map.h"
#include "rules/algebra/analysis.h"
#include "rules/algebra/checked.h"

namespace shapesat::rules {

template <class T>
using SmallVector = boost::container::small_vector<T, 8>;

template <class T>
[[nodiscard]] std::span<const T> as_span(const SmallVector<T>& items) {
  return {items.data(), items.size()};
}

/// Distinct leaves, in order of creation.
using Leaves = boost::container::small_vector<Id, 16>;

/// `weight * term`.
struct Summand {
  Id term = kNoId;
  std::int64_t weight = 0;

  friend constexpr bool operator==(const Summand&, const Summand&) = default;
};

/// A sum that is not in the e-graph. It is tidy when its terms are sorted and distinct, and no
/// weight is zero.
struct Linear {
  std::int64_t constant = 0;
  SmallVector<Summand> summands;

  void tidy();
};

struct Division {
  Id quotient = kNoId;
  Id remainder = kNoId;
};

/// What came of dividing two polynomials.
struct Split {
  Id dividend = kNoId;
  Id divisor = kNoId;
  std::optional<Division> division;
};

/// The constructors fold literals, flatten, sort and multiply out; they apply no rule, and they
/// use the ids that they are given, not those ids' roots. Any of them can throw `Overflow`.
class Algebra {
 public:
  /// Forgets every node. Leaves refer to `terms`, which must last until the next reset.
  void reset(Terms& terms, bool int64_variables = true);

  /// Scopes, as in `EGraph`.
  void push();
  void pop();

  [[nodiscard]] Graph& graph() { return graph_; }
  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] Terms& terms() const { return *terms_; }

  [[nodiscard]] Kind kind(Id id) const { return kind_of(head(id)); }
  [[nodiscard]] Head head(Id id) const { return graph_.symbol(id); }
  /// Whether it is `1 << k`.
  [[nodiscard]] bool is_power(Id id) const {
    return head(id) == head_of(Kind::Table, Op::ShiftLeft);
  }
  [[nodiscard]] std::int64_t value(Id id) const { return graph_.value(id); }
  /// Spans stay valid as nodes are added.
  [[nodiscard]] std::span<const Id> children(Id id) const { return graph_.children(id); }
  [[nodiscard]] std::span<const std::int64_t> weights(Id id) const { return graph_.weights(id); }
  /// The reference lasts until the next node is added.
  [[nodiscard]] const Knowledge& known(Id id) const { return graph_.data(id); }
  [[nodiscard]] Id find(Id id) const { return graph_.find(id); }
  [[nodiscard]] bool is_literal(Id id) const { return kind(id) <= Kind::Bool; }
  [[nodiscard]] bool is_integer(Id id, std::int64_t number) const {
    return kind(id) == Kind::Int && value(id) == number;
  }
  /// How operands are sorted. A literal comes last, whichever term made it first.
  [[nodiscard]] auto operand_order() const {
    return [this](Id a, Id b) { return std::pair(is_literal(a), a) < std::pair(is_literal(b), b); };
  }
  /// Adds those of the term to `leaves`. Returns false if the term is too large to find them all.
  bool add_leaves(Id id, Leaves& leaves) const;
  /// May be true of very large terms that share none.
  [[nodiscard]] bool share_leaf(Id a, Id b) const {
    return (known(a).leaves & known(b).leaves) != 0 &&
           (masks_are_exact() || find_shared_leaf(a, b));
  }

  Id integer(std::int64_t number) { return node(Kind::Int, number, {}); }
  Id boolean(bool truth) { return node(Kind::Bool, truth ? 1 : 0, {}); }
  Id leaf(TermId term);

  /// Adds `weight * id` to `sum`, summand by summand. Leaves it untidy.
  void accumulate(Linear& sum, Id id, std::int64_t weight = 1) const;
  /// Tidies `linear`.
  Id sum(Linear& linear);
  Id add(Id a, Id b) { return combine(a, b, 1); }
  Id subtract(Id a, Id b) { return combine(a, b, -1); }
  /// `factor * a + offset`.
  Id affine(Id a, std::int64_t factor, std::int64_t offset);
  Id negate(Id a) { return affine(a, -1, 0); }
  Id multiply(Id a, Id b);
  /// Of sorted factors that are neither literals nor to be multiplied out. Of none, 1.
  Id monomial(std::span<const Id> factors);
  /// The factors of a product; anything else is its own one factor, so `id` must outlive the span.
  [[nodiscard]] std::span<const Id> factors(const Id& id) const {
    return kind(id) == Kind::Product ? children(id) : std::span(&id, 1);
  }

  /// `kind` is `Div` or `Mod`.
  Id divide(Kind kind, Id a, Id b);
  /// `kind` is `Min`, `Max`, `And` or `Or`. Needs an operand.
  Id gather(Kind kind, std::span<const Id> operands);
  Id gather(Kind kind, Id a, Id b);
  /// `op` is `&`, `|` or `^`.
  Id bitwise(Op op, std::span<const Id> operands);
  /// `1 << count`.
  Id power(Id count);
  /// What a node of C's `/` or `%` is in terms of Python's.
  Id floored(Id id);
  Id choose(Id condition, Id then, Id otherwise);

  /// `linear >= 0` and `linear == 0`.
  Id non_negative(Linear& linear);
  Id zero(Linear& linear);
  Id non_negative(Id a);
  Id zero(Id a);
  Id negation(Id condition);

  /// What a plain operator, other than a literal or variable, makes of these operands.
  Id apply(Op op, Id a, Id b = kNoId, Id c = kNoId);
  /// The node `id` over other children, one for each of its own unless it is flat.
  Id with_children(Id id, std::span<const Id> children);

  /// About how many steps the constructors have taken since the last call.
  [[nodiscard]] std::int64_t take_work() { return std::exchange(work_, 0); }
  /// Later work is charged as if the graph were empty.
  void forget_work() { work_ = words_ = 0; }

  /// Where the split of this pair is remembered within a scope. It may hold another pair's.
  [[nodiscard]] Split& recent_split(Id dividend, Id divisor) {
    return splits_[egraph::mix(egraph::mix(0, dividend), divisor) % splits_.size()];
  }

  /// Visits `root` and the terms below it, children first, skipping each that is `done`, with all
  /// below it. `visit(id)` must make `done(id)` true. Safe at any depth.
  template <class Done, class Visit>
  void post_order(Id root, Done&& done, Visit&& visit) const {
    if (done(root)) return;
    boost::container::small_vector<Id, 32> stack{root};
    while (!stack.empty()) {
      const Id id = stack.back();
      const std::size_t height = stack.size();
      if (!done(id)) {
        for (const Id child : children(id)) {
          if (!done(child)) stack.push_back(child);
        }
        if (stack.size() > height) continue;
        visit(id);
      }
      stack.pop_back();
    }
  }

 private:
  static constexpr std::int64_t kStepsPerNode = 4;
  static constexpr std::int64_t kWordsPerNode = 64;
  static constexpr std::int64_t kFreeWords = 8'000'000;

  Id node(Kind kind, std::int64_t number, std::span<const Id> operands,
          std::span<const std::int64_t> factors = {}, Op op = {}) {
    work_ += kStepsPerNode + static_cast<std::int64_t>(operands.size());
    const Id fresh = graph_.node_count();
    const Id id = graph_.add({head_of(kind, op), number, operands, factors});
    if (id == fresh) pay_for_memory(operands.size() + 2 * factors.size());
    return id;
  }
  /// In a large graph, each word that a node takes costs a step, so budgets bound memory too.
  void pay_for_memory(std::size_t operand_words) {
    const std::int64_t words = kWordsPerNode + static_cast<std::int64_t>(operand_words);
    if ((words_ += words) > kFreeWords) work_ += words;
  }

  [[nodiscard]] bool masks_are_exact() const { return leaves_.size() <= kMaskedLeaves; }
  [[nodiscard]] bool find_shared_leaf(Id a, Id b) const;
  Id tidy_sum(const Linear& linear);
  Id combine(Id a, Id b, std::int64_t weight_of_b);
  Id multiply_terms(Id a, Id b);
  Id by_table(Op op, Id a, Id b);
  Id compare(Op op, Id a, Id b);

  Graph graph_;
  Terms* terms_ = nullptr;
  std::vector<Id> leaves_;
  /// The sum that is being looked up.
  std::vector<Id> sum_terms_;
  std::vector<std::int64_t> sum_weights_;
  std::array<Split, 64> splits_;
  std::int64_t work_ = 0;
  std::int64_t words_ = 0;
  mutable egraph::IdMap<bool> walked_;
};

}  // namespace shapesat::rules
