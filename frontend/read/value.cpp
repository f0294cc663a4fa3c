#include "frontend/read/value.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "frontend/limits.h"
#include "frontend/tensor/elements.h"
#include "frontend/tensor/operators.h"

namespace shapesat::frontend {
namespace {

using Kind = Value::Kind;
using enum DType;

/// Gathers nested tuples of literals into one constant.
class Literals {
 public:
  explicit Literals(Builder& builder) : builder_(builder) {}

  /// False if an item is not a literal, or the tuples are ragged.
  bool gather(const Value& value, std::size_t depth = 0) {
    if (!value.is(Kind::Tuple)) return depth == shape_.size() && gather_number(value);
    refuse_iterator(builder_, value);
    if (depth == shape_.size() && numbers_.empty()) shape_.push_back(std::ssize(value.items));
    return depth < shape_.size() && shape_[depth] == std::ssize(value.items) &&
           std::ranges::all_of(
               value.items, [&](const Value& item) { return gather(item, depth + 1); });
  }

  NodeId add(std::optional<DType> wanted) {
    const DType dtype = wanted.value_or(numbers_.empty() ? DType::F64 : widest_);
    const backend::Tensor constant(dtype, shape_);
    for (std::size_t i = 0; i < numbers_.size(); ++i) {
      std::visit([&](auto number) { store(constant, i, number); }, numbers_[i]);
      const double whole = std::visit([](auto number) { return std::trunc(number); }, numbers_[i]);
      if (dtype != DType::Bool && !is_float(dtype) && real_at(constant, i) != whole) {
        builder_.refuse({"the number must fit the dtype"});
      }
    }
    Extents extents;
    for (const std::int64_t extent : shape_) extents.push_back(builder_.integer(extent));
    return builder_.build({.op = TensorOp::Constant,
                           .constant = std::make_shared<const backend::Tensor>(constant),
                           .type = {.element = Element{dtype}, .shape = std::move(extents)}});
  }

 private:
  bool gather_number(const Value& value) {
    if (value.is(Kind::Tensor) && builder_[value.node].op == TensorOp::Real) {
      numbers_.emplace_back(builder_[value.node].real);
      widest_ = DType::F64;
      return true;
    }
    const auto integer =
        value.is(Kind::Scalar) ? builder_.literal(builder_.fold(value.term)) : std::nullopt;
    if (!integer) return false;
    numbers_.emplace_back(*integer);
    if (!builder_.terms()[value.term].is_bool) widest_ = std::max(widest_, DType::I64);
    return true;
  }

  Builder& builder_;
  backend::Shape shape_;
  std::vector<std::variant<std::int64_t, double>> numbers_;
  DType widest_ = DType::Bool;
};

TermId evaluated(Builder& builder, TermId term) {
  builder.scope().evaluate(term, builder.place());
  return builder.fold(term);
}

/// The value of an item of an `arange`, and of `maximum` and `minimum` on such and on Python
/// integers, nested up to `depth`. Else `kNoTerm`.
TermId known_item(Builder& builder, NodeId id, int depth = 4) {
  const Node& node = builder[id];
  if (node.op == TensorOp::Scalar) return builder.terms().as_number(node.sizes[0]);
  if (node.op == TensorOp::Real && std::abs(node.real) < 0x1p63) {
    return builder.integer(static_cast<std::int64_t>(node.real));
  }
  if (node.op == TensorOp::Index && node.type.shape == Extents{} && node.firsts.size() == 1) {
    const Node& range = builder[node.operands[0]];
    if (range.op != TensorOp::Arange || range.computes_in != I64) return kNoTerm;
    return builder.add(range.sizes[0], builder.mul(node.firsts[0], range.sizes[2]));
  }
  if (depth == 0 || (node.op != TensorOp::Maximum && node.op != TensorOp::Minimum)) return kNoTerm;
  if (is_float(node.computes_in)) return kNoTerm;
  const TermId a = known_item(builder, node.operands[0], depth - 1);
  const TermId b = known_item(builder, node.operands[1], depth - 1);
  if (a == kNoTerm || b == kNoTerm) return kNoTerm;
  return builder.apply(node.op == TensorOp::Maximum ? rules::Op::Max : rules::Op::Min, a, b);
}

void require_one_element(Builder& builder, NodeId node) {
  builder.require(builder.compare(builder.property(node, Probe::Kind::Size), rules::Op::Eq, 1),
                  {"a tensor that stands for a number or a condition must have one element"});
}

bool holds_floats(const Builder& builder, NodeId id) {
  const auto is_float_array = [&](NodeId node) {
    const std::optional<Element>& element = builder[node].type.element;
    return element && !element->weak && is_float(element->dtype);
  };
  const Node& node = builder[id];
  const bool is_arithmetic = node.op >= TensorOp::Add && node.op <= TensorOp::Pow;
  return is_float_array(id) ||
         (is_arithmetic && std::ranges::any_of(node.operands, is_float_array));
}

}  // namespace

struct Items::Shared {
  std::vector<Value> values;
  std::size_t weight = 0;
  std::size_t depth = 1;
  bool have_memory = false;
};

Items::Items(std::vector<Value> values) {
  if (values.empty()) return;
  Shared shared{std::move(values)};
  for (const Value& item : shared.values) {
    shared.weight += item.items.weight() + 1;
    shared.have_memory |= item.memory.id != 0 || item.items.have_memory();
    if (item.is(Kind::Tuple)) shared.depth = std::max(shared.depth, item.items.depth() + 1);
  }
  shared_ = std::make_shared<const Shared>(std::move(shared));
}

const Value* Items::begin() const { return empty() ? nullptr : shared_->values.data(); }
const Value* Items::end() const { return begin() + size(); }
std::size_t Items::size() const { return empty() ? 0 : shared_->values.size(); }
const Value& Items::operator[](std::size_t i) const { return shared_->values[i]; }
std::size_t Items::weight() const { return empty() ? 0 : shared_->weight; }
std::size_t Items::depth() const { return empty() ? 1 : shared_->depth; }
bool Items::have_memory() const { return !empty() && shared_->have_memory; }

bool operator==(const Items& a, const Items& b) {
  return a.shared_ == b.shared_ || std::ranges::equal(a, b);
}

void reject(const Builder& builder, std::string message) {
  throw rules::Error(builder.place(), std::move(message));
}

void reject(const Builder& builder, std::string_view wanted, const Value& value) {
  static constexpr std::array kNames{"`None`",
                                     "`...`",
                                     "a number",
                                     "a tensor",
                                     "a tuple",
                                     "a string",
                                     "a dtype",
                                     "a device",
                                     "a shape of unknown rank",
                                     "a module or a function"};
  if (value.is(Kind::Unusable)) reject(builder, std::string(value.text));
  const std::string found = value.is(Kind::Tensor)
                                ? "of type " + to_string(builder[value.node].type, builder.terms())
                                : kNames[static_cast<std::size_t>(value.kind)];
  reject(builder, fmt::format("expected {}, but this is {}", wanted, found));
}

void check_item_count(const Builder& builder, std::size_t count) {
  if (count > kMaxItems) reject(builder, fmt::format("a tuple is limited to {} items", kMaxItems));
}

Value tuple_like(Builder& builder, std::vector<Value> items, const Value& model) {
  return tuple(builder, std::move(items), model.sequence);
}

Value tuple(Builder& builder, std::vector<Value> items, Sequence sequence) {
  for (Value& item : items) give_memory(builder, item);
  Value result{.kind = Kind::Tuple, .items = Items(std::move(items)), .sequence = sequence};
  check_item_count(builder, result.items.weight());
  if (result.items.depth() > backend::kMaxRank) {
    reject(builder, fmt::format("tuples nest deeper than the limit of {}", backend::kMaxRank));
  }
  builder.spend(result.items.size());
  return result;
}

void give_memory(Builder& builder, Value& value, bool at_any_rank) {
  if (value.memory.id != 0) return;
  if (value.is(Kind::Tuple) && value.sequence == Sequence::List) {
    value.memory.id = builder.aliases().add();
  }
  if (!value.is(Kind::Tensor)) return;
  const TensorType& type = builder[value.node].type;
  if (type.element && type.element->weak) return;
  // PyTorch has no scalars.
  if (type.shape == Extents{} && !at_any_rank && !builder.is_pytorch()) return;
  value.memory = {.id = builder.aliases().add(),
                  .may_be_scalar = type.shape.value_or(Extents{}).empty(),
                  .holds_floats = holds_floats(builder, value.node)};
}

void join_classes(Builder& builder, Value& value, const Value& other) {
  if (value.sequence != other.sequence) value.sequence = Sequence::Either;
  value.memory = builder.aliases().join(value.memory, other.memory);
  if (!value.is(Kind::Scalar) || !other.is(Kind::Scalar)) return;
  NumberClass& number = value.number;
  number.may_be_pythons |= other.number.may_be_pythons;
  number.may_be_numpys |= other.number.may_be_numpys;
  number.may_wrap |= other.number.may_wrap;
  number.may_be_bool |= other.number.may_be_bool ||
                        builder.terms()[value.term].is_bool != builder.terms()[other.term].is_bool;
}

void refuse_iterator(const Builder& builder, const Value& value) {
  if (value.sequence == Sequence::Iterator) {
    reject(builder, "in Python this is an iterator, not a sequence: write `list(...)` of it");
  }
}

void require_exact(Builder& builder, const Value& value) {
  if (!value.is(Kind::Scalar) || !value.number.may_wrap) return;
  builder.require(
      builder.both(builder.compare(value.term, rules::Op::Ge, rules::kInt64Min),
                   builder.compare(value.term, rules::Op::Le, rules::kInt64Max)),
      {"NumPy's int64 would wrap: compute with Python's integers, as `math.prod` does"});
}

bool may_be_bool(const Builder& builder, const Value& value) {
  return value.is(Kind::Scalar) &&
         (builder.terms()[value.term].is_bool || value.number.may_be_bool);
}

NodeId scalar_node(Builder& builder, const Value& value) {
  const NumberClass& number = value.number;
  if (number.may_be_bool || (number.may_be_pythons && number.may_be_numpys)) {
    reject(builder, fmt::format("this is {} on only some paths, which decides how it promotes: "
                                "write `int(...)` or `bool(...)` around it",
                                number.may_be_bool ? "a bool" : "a NumPy scalar"));
  }
  return builder.add_scalar(value.term, number.may_be_numpys);
}

Value tensor(Builder& builder, Node node) { return tensor(builder.build(std::move(node))); }

NodeId to_tensor(Builder& builder, const Value& value) {
  if (value.is_unsigned) reject(builder, std::string(kUnsignedSum));
  if (value.is(Kind::Scalar)) {
    Value folded = value;
    folded.term = evaluated(builder, value.term);
    return scalar_node(builder, folded);
  }
  if (value.is(Kind::Tuple)) return to_array(builder, value, std::nullopt);
  if (!value.is(Kind::Tensor)) reject(builder, "a tensor", value);
  return value.node;
}

std::vector<NodeId> to_tensors(Builder& builder, const Items& items) {
  // A number that repeats, as in `[n] * 100_000`, gets one node.
  std::unordered_map<TermId, NodeId> numbers;
  std::vector<NodeId> nodes;
  for (const Value& item : items) {
    const bool is_plain = item == scalar(item.term);
    const auto known = is_plain ? numbers.find(item.term) : numbers.end();
    nodes.push_back(known != numbers.end() ? known->second : to_tensor(builder, item));
    if (is_plain) numbers.emplace(item.term, nodes.back());
  }
  return nodes;
}

NodeId to_array(Builder& builder, const Value& value, std::optional<DType> dtype) {
  builder.spend(value.items.weight());
  refuse_iterator(builder, value);
  if (Literals literals(builder); literals.gather(value)) return literals.add(dtype);
  const bool is_integer = dtype && dtype != Bool && !is_float(*dtype);
  if (value.is(Kind::Scalar)) {
    const bool wraps = dtype == U8 && !value.number.may_be_pythons;
    const NodeId source = to_tensor(builder, dtype && !wraps ? scalar(value.term) : value);
    if (!dtype) dtype = builder[source].type.element.value_or(Element{}).dtype;
    // Unlike a cast, `full` refuses a number that does not fit.
    return builder.build({.op = TensorOp::Full, .operands = {source}, .dtype = dtype});
  }
  if (!value.is(Kind::Tuple)) {
    const NodeId source = to_tensor(builder, value);
    const TensorType type = builder[source].type;
    if (is_integer && is_python_float(builder, value)) {
      return to_array(builder, scalar(to_item(builder, source, I64)), dtype);
    }
    if (!dtype && type.element) dtype = type.element->dtype;
    if (dtype) return builder.build({.op = TensorOp::Cast, .operands = {source}, .dtype = dtype});
    if (!may_be_number(type)) return source;
    return builder.build(
        {.op = TensorOp::Index, .operands = {source}, .subscripts = {{Subscript::Kind::Ellipsis}}});
  }
  Node stack{.op = TensorOp::Stack, .axes = {{0}}};
  if (!dtype) stack.operands = to_tensors(builder, value.items);
  for (Value item : dtype ? value.items : Items()) {
    // In a list, NumPy's scalars too must fit a signed dtype.
    const Element own = item.is(Kind::Tensor) && item.memory.id == 0
                            ? builder[item.node].type.element.value_or(Element{Bool})
                            : Element{Bool};
    if (is_integer && dtype != U8 && own.dtype > dtype)
      item = scalar(to_item(builder, item.node, I64));
    stack.operands.push_back(to_array(builder, item, dtype));
  }
  return builder.build(std::move(stack));
}

NodeId to_rank_zero(Builder& builder, NodeId node) {
  require_one_element(builder, node);
  if (builder[node].type.shape == Extents{}) return node;
  return builder.build({.op = TensorOp::Reshape, .operands = {node}});
}

NodeId to_number(Builder& builder, NodeId node) {
  if (!builder.is_pytorch()) {
    builder.require(builder.compare(builder.property(node, Probe::Kind::Rank), rules::Op::Eq, 0),
                    {"only a tensor of rank 0 is a number; for one with axes write `x.item()`"});
  }
  return to_rank_zero(builder, node);
}

TermId to_item(Builder& builder, NodeId node, DType dtype) {
  if (dtype == I64 && builder.scope().folds()) {
    if (const TermId known = known_item(builder, node); known != kNoTerm) return known;
  }
  require_one_element(builder, node);
  const std::optional<Element> element = builder[node].type.element;
  if (dtype == I64 && is_float(element.value_or(Element{}).dtype)) {
    // It is printed as `int(x)`, which takes no Python float.
    if (element && element->weak) node = to_array(builder, tensor(node), std::nullopt);
    node = builder.build({.op = TensorOp::Cast,
                          .operands = {to_rank_zero(builder, node)},
                          .dtype = dtype,
                          .is_pythons = true});
  } else if (!element || element->dtype != dtype || builder[node].op == TensorOp::Scalar) {
    node = builder.build({.op = TensorOp::Cast, .operands = {node}, .dtype = dtype});
  }
  return builder.property(node, Probe::Kind::Item);
}

bool is_python_float(const Builder& builder, const Value& value) {
  return value.is(Kind::Tensor) && builder[value.node].type.element == Element{DType::F64, true};
}

void refuse_python_float(const Builder& builder, const Value& value) {
  if (is_python_float(builder, value)) {
    reject(builder,
           "expected an integer, as no float computes a size: write `//` to round down, or "
           "`ceildiv(a, b)` to round up");
  }
}

TermId to_integer(Builder& builder, const Value& value) {
  if (value.is(Kind::Scalar)) return evaluated(builder, builder.terms().as_number(value.term));
  refuse_python_float(builder, value);
  if (value.is(Kind::Tensor)) {
    const TensorType& type = builder[value.node].type;
    if (type.shape == Extents{} && type.element && !is_float(type.element->dtype)) {
      return to_item(builder, value.node, DType::I64);
    }
  }
  reject(builder, "an integer", value);
}

std::vector<TermId> to_integers(Builder& builder, const Value& value) {
  if (!value.is(Kind::Tuple)) return {to_integer(builder, value)};
  refuse_iterator(builder, value);
  builder.spend(value.items.size());
  std::vector<TermId> integers;
  integers.reserve(value.items.size());
  for (const Value& item : value.items) integers.push_back(to_integer(builder, item));
  return integers;
}

std::vector<TermId> to_sizes(Builder& builder, const Value& value) {
  const auto is_bool = [&](const Value& item) { return may_be_bool(builder, item); };
  if (is_bool(value) || std::ranges::any_of(value.items, is_bool)) {
    reject(builder, "NumPy takes no bool for a size or an axis: write `int(...)` around it");
  }
  return to_integers(builder, value);
}

std::int64_t to_constant(Builder& builder, const Value& value) {
  const std::optional<std::int64_t> constant = builder.constant(to_integer(builder, value));
  if (!constant) reject(builder, "an axis or a count must be known before the program runs");
  return *constant;
}

std::optional<std::vector<std::int64_t>> to_axes(Builder& builder, const Value& value) {
  if (value.is(Kind::None)) return std::nullopt;
  std::vector<std::int64_t> axes;
  for (const TermId axis : to_sizes(builder, value)) {
    axes.push_back(to_constant(builder, scalar(axis)));
  }
  return axes;
}

bool to_flag(Builder& builder, const Value& value, bool fallback) {
  return value.is(Kind::None) ? fallback : to_constant(builder, value) != 0;
}

TermId to_condition(Builder& builder, const Value& value) {
  require_exact(builder, value);
  if (value.is(Kind::Scalar)) return builder.terms().as_condition(value.term);
  if (value.is(Kind::Tensor)) return to_item(builder, value.node, DType::Bool);
  if (!value.is(Kind::Tuple) && !value.is(Kind::None)) reject(builder, "a condition", value);
  return builder.boolean(!value.items.empty() || value.sequence == Sequence::Iterator);
}

Device to_device(Builder& builder, const Value& value) {
  if (value.is(Kind::Device) && value.node == kNoNode) return value.device;
  if (value.is(Kind::Text)) {
    if (value.text == "cpu") return {Device::Kind::Cpu};
    if (value.text == "cuda") return {Device::Kind::Cuda};
    constexpr std::string_view kPrefix = "cuda:";
    const char* const end = value.text.data() + value.text.size();
    int index = -1;
    if (value.text.starts_with(kPrefix) &&
        std::from_chars(value.text.data() + kPrefix.size(), end, index).ptr == end && index >= 0) {
      return {Device::Kind::Cuda, index};
    }
  }
  reject(builder, "a device, such as `cpu`, `cuda`, `cuda(0)` or 'cuda:0'", value);
}

}  // namespace shapesat::frontend
