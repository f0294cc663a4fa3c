#include "frontend/program/value.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <unordered_map>
#include <utility>

#include "frontend/program/elements.h"
#include "rules/text/advice.h"

namespace shapesat::frontend {
namespace {

using Kind = Value::Kind;

constexpr std::array<std::pair<std::string_view, DType>, 9> kOtherNames{{{"float16", DType::F16},
                                                                         {"float32", DType::F32},
                                                                         {"float64", DType::F64},
                                                                         {"float", DType::F64},
                                                                         {"uint8", DType::U8},
                                                                         {"int32", DType::I32},
                                                                         {"int64", DType::I64},
                                                                         {"int", DType::I64},
                                                                         {"bool_", DType::Bool}}};

constexpr std::array<std::pair<std::string_view, DType>, 5> kNumpyNames{{{"half", DType::F16},
                                                                         {"single", DType::F32},
                                                                         {"double", DType::F64},
                                                                         {"intp", DType::I64},
                                                                         {"int_", DType::I64}}};

/// Gathers nested tuples of literals into one constant.
class Literals {
 public:
  explicit Literals(Builder& builder) : builder_(builder) {}

  /// False if an item is not a literal, or the tuples are ragged.
  bool gather(const Value& value, std::size_t depth = 0) {
    if (!value.is(Kind::Tuple)) return depth == shape_.size() && gather_number(value);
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
      const auto* integer = std::get_if<std::int64_t>(&numbers_[i]);
      if (integer != nullptr && dtype != DType::Bool && !is_float(dtype) &&
          integer_at(constant, i) != *integer) {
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

/// The value of `maximum` and `minimum` on Python integers, nested up to `depth`, or `kNoTerm`.
TermId known_item(Builder& builder, NodeId id, int depth = 4) {
  const Node& node = builder[id];
  if (node.op == TensorOp::Scalar) return builder.terms().as_number(node.sizes[0]);
  if (depth == 0 || (node.op != TensorOp::Maximum && node.op != TensorOp::Minimum)) return kNoTerm;
  const TermId a = known_item(builder, node.operands[0], depth - 1);
  const TermId b = known_item(builder, node.operands[1], depth - 1);
  if (a == kNoTerm || b == kNoTerm) return kNoTerm;
  return builder.apply(node.op == TensorOp::Maximum ? rules::Op::Max : rules::Op::Min, a, b);
}

DType dtype_of_string(Builder& builder, std::string_view name) {
  if (name == "u8" || name == "f16") {
    builder.warn(builder.place(),
                 fmt::format("'{0}' is taken as {0}, but in a NumPy string the number counts "
                             "bytes; drop the quotes",
                             name));
  }
  const std::optional<DType> dtype = find_numpy_dtype(name);
  if (!dtype) reject(builder, fmt::format("unknown dtype '{}'{}", name, dtype_advice(name)));
  return *dtype;
}

}  // namespace

struct Items::Shared {
  std::vector<Value> values;
  std::size_t weight = 0;
  std::size_t depth = 1;
};

Items::Items(std::vector<Value> values) {
  if (values.empty()) return;
  Shared shared{std::move(values)};
  for (const Value& item : shared.values) {
    shared.weight += item.items.weight() + 1;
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
  Value result = tuple(builder, std::move(items), model.is_list);
  result.is_vague = model.is_vague;
  return result;
}

Value tuple(Builder& builder, std::vector<Value> items, bool is_list) {
  Value result{.kind = Kind::Tuple, .items = Items(std::move(items)), .is_list = is_list};
  check_item_count(builder, result.items.weight());
  if (result.items.depth() > backend::kMaxRank) {
    reject(builder, fmt::format("tuples nest deeper than the limit of {}", backend::kMaxRank));
  }
  builder.spend(result.items.size());
  return result;
}

Value tensor(Builder& builder, Node node) { return tensor(builder.build(std::move(node))); }

NodeId to_tensor(Builder& builder, const Value& value) {
  if (value.is(Kind::Scalar)) return builder.add_scalar(evaluated(builder, value.term));
  if (value.is(Kind::Tuple)) return to_array(builder, value, std::nullopt);
  if (!value.is(Kind::Tensor)) reject(builder, "a tensor", value);
  return value.node;
}

std::vector<NodeId> to_tensors(Builder& builder, const Items& items) {
  // A number that repeats, as in `[n] * 100_000`, gets one node.
  std::unordered_map<TermId, NodeId> numbers;
  std::vector<NodeId> nodes;
  for (const Value& item : items) {
    const auto known = item.is(Kind::Scalar) ? numbers.find(item.term) : numbers.end();
    nodes.push_back(known != numbers.end() ? known->second : to_tensor(builder, item));
    if (item.is(Kind::Scalar)) numbers.emplace(item.term, nodes.back());
  }
  return nodes;
}

NodeId to_array(Builder& builder, const Value& value, std::optional<DType> dtype) {
  builder.spend(value.items.weight());
  if (Literals literals(builder); literals.gather(value)) return literals.add(dtype);
  if (!value.is(Kind::Tuple)) {
    const NodeId source = to_tensor(builder, value);
    const std::optional<Element> element = builder[source].type.element;
    if (!dtype && !element) return source;
    if (!dtype) dtype = element->dtype;
    // Unlike a cast, `full` refuses a number that does not fit.
    const TensorOp op = value.is(Kind::Scalar) ? TensorOp::Full : TensorOp::Cast;
    return builder.build({.op = op, .operands = {source}, .dtype = dtype});
  }
  Node stack{.op = TensorOp::Stack, .axes = {{0}}};
  if (dtype) {
    for (const Value& item : value.items) stack.operands.push_back(to_array(builder, item, dtype));
  } else {
    stack.operands = to_tensors(builder, value.items);
  }
  return builder.build(std::move(stack));
}

TermId to_item(Builder& builder, NodeId node, DType dtype) {
  if (dtype == DType::I64 && builder.scope().folds()) {
    if (const TermId known = known_item(builder, node); known != kNoTerm) return known;
  }
  builder.require(builder.compare(builder.property(node, Probe::Kind::Size), rules::Op::Eq, 1),
                  {"a tensor that stands for a number or a condition must have one element"});
  if (builder[node].type.element != Element{dtype}) {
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
  builder.spend(value.items.size());
  std::vector<TermId> integers;
  integers.reserve(value.items.size());
  for (const Value& item : value.items) integers.push_back(to_integer(builder, item));
  return integers;
}

std::int64_t to_constant(Builder& builder, const Value& value) {
  const std::optional<std::int64_t> constant = builder.constant(to_integer(builder, value));
  if (!constant) reject(builder, "an axis or a count must be known before the program runs");
  return *constant;
}

std::optional<std::vector<std::int64_t>> to_axes(Builder& builder, const Value& value) {
  if (value.is(Kind::None)) return std::nullopt;
  std::vector<std::int64_t> axes;
  for (const TermId axis : to_integers(builder, value)) {
    axes.push_back(to_constant(builder, scalar(axis)));
  }
  return axes;
}

bool to_flag(Builder& builder, const Value& value, bool fallback) {
  return value.is(Kind::None) ? fallback : to_constant(builder, value) != 0;
}

TermId to_condition(Builder& builder, const Value& value) {
  if (value.is(Kind::Scalar)) return builder.terms().as_condition(value.term);
  if (value.is(Kind::Tensor)) return to_item(builder, value.node, DType::Bool);
  if (!value.is(Kind::Tuple) && !value.is(Kind::None)) reject(builder, "a condition", value);
  return builder.boolean(!value.items.empty());
}

std::optional<DType> find_dtype_name(std::string_view name) {
  for (const auto& [other, dtype] : kOtherNames) {
    if (other == name) return dtype;
  }
  return backend::find_dtype(name);
}

std::optional<DType> find_numpy_dtype(std::string_view name) {
  for (const auto& [other, dtype] : kNumpyNames) {
    if (other == name) return dtype;
  }
  return find_dtype_name(name);
}

std::string dtype_advice(std::string_view name) {
  // `int16` is no slip for `int64`, but a dtype that is missing.
  const bool is_missing =
      std::ranges::any_of(std::array{"int", "uint", "bfloat"},
                          [&](const char* kind) { return name.starts_with(kind); });
  std::vector<std::string_view> known{"bool"};
  for (const auto& [other, dtype] : kOtherNames) known.push_back(other);
  const std::string meant = is_missing ? "" : rules::suggestion(name, known);
  return meant.empty() ? "; the dtypes are f16, f32, f64, u8, i32, i64 and bool" : meant;
}

std::optional<DType> to_dtype(Builder& builder, const Value& value) {
  if (value.is(Kind::None)) return std::nullopt;
  if (value.is(Kind::Text)) return dtype_of_string(builder, value.text);
  if (value.is(Kind::Scalar) && builder.terms()[value.term].op == rules::Op::Var) {
    const std::string& name = builder.terms().variable_of(value.term).name;
    reject(builder, fmt::format("`{}` is not a dtype{}", name.substr(0, name.find('#')),
                                dtype_advice(name)));
  }
  if (!value.is(Kind::DType)) reject(builder, "f16, f32, f64, u8, i32, i64 or bool", value);
  if (value.node == kNoNode) return value.dtype;
  const std::optional<Element> element = builder[value.node].type.element;
  if (!element) reject(builder, "this dtype is not known: declare the inputs' dtypes");
  return element->dtype;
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
