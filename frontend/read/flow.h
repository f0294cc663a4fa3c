// Where paths meet: after the two arms of a branch, and at the top of a loop.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/read/names.h"
#include "frontend/read/value.h"

namespace shapesat::frontend {

/// A failure that the program asks for, with `raise`.
class Raised : public CertainFailure {
 public:
  using CertainFailure::CertainFailure;
};

/// Makes one value of two, keeping what both agree on.
class Joiner {
 public:
  /// What gets its value from now on is taken to lie inside the branch or loop. Without a
  /// `condition` that picks the first value, any difference needs a transfer.
  Joiner(Builder& builder, TermId condition);

  Value join(const Value& first, const Value& second, const std::string& name);
  /// Stands in for `value` on the path where it is not assigned, so that no transfer lacks a side.
  Value placeholder(const Value& value);
  [[nodiscard]] bool is_inside(TermId term) const;

  /// Each adds a transfer, whose second side the caller may fill in later.
  Value transfer_scalar(TermId first, TermId second, rules::Sort sort, const std::string& name);
  Value transfer_tensor(NodeId first, NodeId second, TensorType type, const std::string& name);
  std::vector<Transfer>& transfers() { return transfers_; }

 private:
  Value join_contents(const Value& first, const Value& second, const std::string& name);
  Value stand_in(const Value& value);
  Value join_scalars(TermId first, TermId second, const std::string& name);
  Value join_tensors(NodeId first, NodeId second, const std::string& name);

  Builder& builder_;
  TermId condition_;
  Moment start_;
  std::vector<Transfer> transfers_;
};

/// A condition that is not decided, in a statement or an expression.
class Fork {
 public:
  enum class Survivor : std::uint8_t { Both, WhenTrue, WhenFalse };

  Fork(Builder& builder, TermId condition);

  /// An arm that is certain to fail becomes a check that it is not taken, and the other arm's
  /// steps then follow in line.
  Survivor read(const std::function<void()>& when_true, const std::function<void()>& when_false);
  [[nodiscard]] Joiner& joiner() { return joiner_; }
  /// Assigns each name that an arm assigned. `names` is as it was before the branch.
  void join_names(Names& names, const Bindings& when_true, const Bindings& when_false);
  /// Emits the branch, unless there is nothing in it. Call it last, if both arms survived.
  void finish();

 private:
  Builder& builder_;
  rules::Place place_;
  Branch branch_;
  Joiner joiner_;
};

/// `when_true() if condition else when_false()`.
Value choose(Builder& builder, TermId condition, const std::function<Value()>& when_true,
             const std::function<Value()>& when_false);

/// What is taken to hold of a carried value at the top of every pass. It only ever weakens.
struct Guess {
  enum class Kind : std::uint8_t { Unchanged, Scalar, Tensor, Tuple, Lost };

  Kind kind = Kind::Unchanged;
  rules::Sort sort = rules::Sort::Int;
  TensorType type{};
  std::vector<Guess> items{};
  /// The first value, if its class or its memory has to allow for later ones.
  std::optional<Value> model{};
  /// As in `Binding`.
  std::string_view stale{};

  friend bool operator==(const Guess&, const Guess&) = default;
};

using Guesses = std::map<std::string, Guess>;

/// Reads a loop that runs at least once if `entered`, and emits it. `read_pass` reads the body and
/// fills in the loop's header; it is called until the carried types reach a fixed point. The first
/// guess is that nothing changes, and a guess is kept only if a pass is proved to preserve it.
/// With `only_for_tensors`, a loop that assigns only scalars is taken back, and the result is
/// false. `memory` has the guesses that an earlier reading ended with, if any, and gets the new
/// ones.
bool read_loop(Builder& builder, Names& names, TermId entered, bool only_for_tensors,
               Guesses& memory, const std::function<void(Loop&)>& read_pass);

}  // namespace shapesat::frontend
