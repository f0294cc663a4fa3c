// What an expression stands for while a program is being read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/read/builder.h"

namespace shapesat::frontend {

struct Value;

/// The items of a tuple. They never change, so copies share them.
class Items {
 public:
  Items() = default;
  explicit Items(std::vector<Value> values);

  [[nodiscard]] const Value* begin() const;
  [[nodiscard]] const Value* end() const;
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] bool empty() const { return shared_ == nullptr; }
  [[nodiscard]] const Value& operator[](std::size_t i) const;
  /// How many there are at any depth, and that depth.
  [[nodiscard]] std::size_t weight() const;
  [[nodiscard]] std::size_t depth() const;
  /// Whether one of them, at any depth, can be updated in place.
  [[nodiscard]] bool have_memory() const;

  friend bool operator==(const Items& a, const Items& b);

 private:
  struct Shared;
  std::shared_ptr<const Shared> shared_;
};

/// What a sequence is in Python.
enum class Sequence : std::uint8_t {
  Tuple,
  List,
  Range,
  /// One use would empty it, so it cannot be given a name.
  Iterator,
  /// It differs from one path to another.
  Either,
};

/// What a scalar is in Python. NumPy's scalars promote a tensor that they meet, and Python's do
/// not.
struct NumberClass {
  bool may_be_pythons = true;
  bool may_be_numpys = false;
  /// An integer that is a bool on some path.
  bool may_be_bool = false;
  /// NumPy's int64 may have wrapped where the term is exact.
  bool may_wrap = false;

  friend bool operator==(const NumberClass&, const NumberClass&) = default;
};

inline constexpr NumberClass kNumpys{.may_be_pythons = false, .may_be_numpys = true};

struct Value {
  enum class Kind : std::uint8_t {
    None,
    Ellipsis,
    /// `term`.
    Scalar,
    /// `node`, which may be a Python float.
    Tensor,
    /// `items`. A shape of known rank is a tuple.
    Tuple,
    /// `text`.
    Text,
    /// `dtype` and `device`; or, if there is a `node`, that tensor's. A class such as `f32` or
    /// `int`, unlike `x.dtype`, has its module in `text`.
    DType,
    Device,
    /// The shape of `node`, whose rank is unknown.
    OpenShape,
    /// A module or a member of one, by its full name in `text`, such as `numpy` or `math:pi`.
    Imported,
    /// A name that has no one kind of value here. `text` says why. An unknown function, which can
    /// only be called, has its variable in `term` or its table in `node`.
    Unusable,
  };

  Kind kind = Kind::None;
  TermId term = kNoTerm;
  NodeId node = kNoNode;
  Items items{};
  /// It is in a statement, or the builder keeps it.
  std::string_view text{};
  DType dtype = DType::F32;
  Device device{};
  Sequence sequence = Sequence::Tuple;
  NumberClass number{};
  Memory memory{};
  /// It is a sum of `u8`, held as `i64`, and only what gives the same for uint64 can take it.
  bool is_unsigned = false;
  /// For an open shape: it is from `shape(x, optimize=False)`.
  bool opts_out = false;

  [[nodiscard]] bool is(Kind other) const { return kind == other; }
  friend bool operator==(const Value&, const Value&) = default;
};

[[nodiscard]] inline Value scalar(TermId term) {
  return {.kind = Value::Kind::Scalar, .term = term};
}
[[nodiscard]] inline Value tensor(NodeId node) {
  return {.kind = Value::Kind::Tensor, .node = node};
}

// Each of these throws `rules::Error` at the builder's place if the value will not do.

[[noreturn]] void reject(const Builder& builder, std::string message);
/// "expected `wanted`, but this is a tuple".
[[noreturn]] void reject(const Builder& builder, std::string_view wanted, const Value& value);

/// Throws if a tuple cannot hold this many items.
void check_item_count(const Builder& builder, std::size_t count);
[[nodiscard]] Value tuple(Builder& builder, std::vector<Value> items,
                          Sequence sequence = Sequence::Tuple);
/// A tuple or list of the class that `model` has.
[[nodiscard]] Value tuple_like(Builder& builder, std::vector<Value> items, const Value& model);
/// Gives a new list or array a memory of its own. Unless `at_any_rank`, rank 0 makes a scalar.
void give_memory(Builder& builder, Value& value, bool at_any_rank = false);
/// Makes the class and the memory of `value` those of what is either it or `other`.
void join_classes(Builder& builder, Value& value, const Value& other);
/// Throws if it is an iterator, which only a loop or a function such as `tuple` can take.
void refuse_iterator(const Builder& builder, const Value& value);
/// Requires that a NumPy integer has not wrapped, before more than its low bits are used.
void require_exact(Builder& builder, const Value& value);
/// Whether it is a bool, on some path at least.
[[nodiscard]] bool may_be_bool(const Builder& builder, const Value& value);
/// Its term is not evaluated.
[[nodiscard]] NodeId scalar_node(Builder& builder, const Value& value);
/// What `builder.build(node)` gives.
[[nodiscard]] Value tensor(Builder& builder, Node node);
/// A number stays weak, and a tuple becomes an array.
[[nodiscard]] NodeId to_tensor(Builder& builder, const Value& value);
[[nodiscard]] std::vector<NodeId> to_tensors(Builder& builder, const Items& items);
/// What `array(value, dtype)` gives.
[[nodiscard]] NodeId to_array(Builder& builder, const Value& value, std::optional<DType> dtype);
[[nodiscard]] bool is_python_float(const Builder& builder, const Value& value);
/// Throws if it is a Python float, which must not become a size.
void refuse_python_float(const Builder& builder, const Value& value);
[[nodiscard]] TermId to_integer(Builder& builder, const Value& value);
/// One integer counts as a tuple of one.
[[nodiscard]] std::vector<TermId> to_integers(Builder& builder, const Value& value);
/// The same, where NumPy takes no bool: for extents, widths and axes.
[[nodiscard]] std::vector<TermId> to_sizes(Builder& builder, const Value& value);
/// An integer that is known before the program runs.
[[nodiscard]] std::int64_t to_constant(Builder& builder, const Value& value);
[[nodiscard]] TermId to_condition(Builder& builder, const Value& value);
/// Nothing for `None`. One axis counts as a tuple of one.
[[nodiscard]] std::optional<std::vector<std::int64_t>> to_axes(Builder& builder,
                                                               const Value& value);
/// A constant, as a truth value, or `fallback` for `None`.
[[nodiscard]] bool to_flag(Builder& builder, const Value& value, bool fallback);
/// The one element of a tensor, converted to `dtype`, which is `I64` or `Bool`.
[[nodiscard]] TermId to_item(Builder& builder, NodeId node, DType dtype);
/// The tensor as `int`, `float` and `math` take it: NumPy needs rank 0, and PyTorch one element.
[[nodiscard]] NodeId to_number(Builder& builder, NodeId node);
/// The tensor, which must have one element, at rank 0.
[[nodiscard]] NodeId to_rank_zero(Builder& builder, NodeId node);
[[nodiscard]] Device to_device(Builder& builder, const Value& value);

}  // namespace shapesat::frontend
