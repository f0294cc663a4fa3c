#include "frontend/read/updates.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "frontend/read/advice.h"
#include "frontend/tensor/families/indexing.h"

namespace shapesat::frontend {
namespace {

using Kind = Value::Kind;

/// The conversions among them give their operand itself if it has the dtype already.
constexpr std::string_view kViews =
    " asarray broadcast_to expand_dims flip moveaxis permute_dims ravel reshape specify_shape "
    "split squeeze swapaxes transpose bool contiguous detach double float half int long permute "
    "to unsqueeze view ";
/// At rank 0 these give an array, and the next ones an array or a scalar. All others give a scalar.
constexpr std::string_view kArrays =
    " array asarray broadcast_to full full_like ones ones_like where zeros zeros_like ";
constexpr std::string_view kArraysOrScalars = " astype copy pad roll tile ";

/// Whether `test` holds of the memory of `value` or of one of its items.
template <class Test>
bool any_memory(Builder& builder, const Value& value, const Test& test) {
  if (value.memory.id != 0 && test(value.memory)) return true;
  if (!value.items.have_memory()) return false;
  builder.spend(value.items.size());
  return std::ranges::any_of(value.items,
                             [&](const Value& item) { return any_memory(builder, item, test); });
}

/// For each axis of its operand, where an `Index` node stops reading, or `kNoTerm` with a step.
Extents stops_of(Builder& builder, const Node& node) {
  Extents stops;
  std::size_t axis = 0;
  for (const Subscript& item : expand_subscripts(node.subscripts, node.firsts.size())) {
    const TermId count =
        item.kind == Subscript::Kind::At ? builder.integer(1) : shape_of(node)[axis++];
    if (item.kind == Subscript::Kind::NewAxis) continue;
    stops.push_back(item.step == kNoTerm ? builder.add(node.firsts[stops.size()], count) : kNoTerm);
  }
  return stops;
}

bool are_disjoint(Builder& builder, NodeId a, NodeId b) {
  if (a == kNoNode || b == kNoNode || builder[a].operands != builder[b].operands) return false;
  const Extents a_stops = stops_of(builder, builder[a]);
  const Extents b_stops = stops_of(builder, builder[b]);
  for (std::size_t axis = 0; axis < a_stops.size(); ++axis) {
    if (a_stops[axis] == kNoTerm || b_stops[axis] == kNoTerm) continue;
    if (builder.holds(builder.either(builder.at_most(a_stops[axis], builder[b].firsts[axis]),
                                     builder.at_most(b_stops[axis], builder[a].firsts[axis])))) {
      return true;
    }
  }
  return false;
}

}  // namespace

Value as_view(Builder& builder, Value result, const Value& base) {
  if (result.is(Kind::Tuple)) {
    std::vector<Value> parts;
    for (const Value& part : result.items) parts.push_back(as_view(builder, part, base));
    return tuple_like(builder, std::move(parts), result);
  }
  if (!result.is(Kind::Tensor) || !base.is(Kind::Tensor) || base.memory.id == 0) return result;
  const Node& node = builder[result.node];
  const std::optional<Element>& before = builder[base.node].type.element;
  if (before && node.type.element && before != node.type.element) return result;
  result.memory = base.memory;
  result.memory.may_be_scalar = node.type.shape.value_or(Extents{}).empty();
  if (node.op == TensorOp::Index && !node.firsts.empty()) result.memory.part = result.node;
  return result;
}

Value as_result_of(Builder& builder, std::string_view name, Value result,
                   const Value& first_argument) {
  if (is_among(name, kViews) || (name == "flatten" && builder.is_pytorch())) {
    result = as_view(builder, std::move(result), first_argument);
  }
  const bool is_array = is_among(name, kArrays);
  const bool stays_scalar = name == "astype" && first_argument.memory.id == 0;
  if (!result.is(Kind::Tensor) || stays_scalar) return result;
  if (is_array || is_among(name, kArraysOrScalars)) {
    give_memory(builder, result, /*at_any_rank=*/true);
    result.memory.may_be_scalar &= !is_array;
  }
  result.memory.is_read_only |= name == "broadcast_to";
  return result;
}

Value keep_type(Builder& builder, const Value& a, const Value& result) {
  const TensorType kept = builder[a.node].type;
  const TensorType found = builder[result.node].type;
  if (!kept.element || !kept.shape || !found.element) {
    reject(builder, "an update needs the tensor's rank and dtype: write `x = x + y`");
  }
  if (a.memory.may_be_scalar && kept.shape->empty() &&
      (found.element != kept.element || found.shape != kept.shape)) {
    reject(builder,
           "an array of rank 0 keeps its type here, and a scalar does not: write `x = x + y`");
  }
  const auto kind = [](DType dtype) {
    return dtype == DType::I64 ? DType::I32 : std::min(dtype, DType::F16);
  };
  if (kind(found.element->dtype) > kind(kept.element->dtype)) {
    builder.refuse({"an update cannot change the kind of dtype: write `x = x + y`"});
  }
  const NodeId same = builder.build(
      {.op = TensorOp::SpecifyShape, .operands = {result.node}, .sizes = *kept.shape});
  return tensor(to_array(builder, tensor(same), kept.element->dtype));
}

void note_name(Builder& builder, const std::string& name, const Value& value) {
  any_memory(builder, value, [&](const Memory& memory) {
    builder.aliases().names(memory.id).insert(name);
    return false;
  });
}

void mark_aliases(Builder& builder, Names& names, const std::string& name, const Value& before) {
  AliasSets& aliases = builder.aliases();
  const Memory& updated = before.memory;
  if (updated.is_read_only) {
    reject(builder, "what `broadcast_to` gives is read-only: write `x = x + y`");
  }
  aliases.note_update(updated.id);
  const auto sees_it = [&](const Memory& memory) {
    return aliases.may_overlap(updated.id, memory.id) &&
           !are_disjoint(builder, updated.part, memory.part);
  };
  for (const std::string& other : aliases.names(updated.id)) {
    builder.spend(1);
    const Binding* binding = names.find(other);
    if (other == name || binding == nullptr || !binding->stale.empty()) continue;
    if (!any_memory(builder, binding->value, sees_it)) continue;
    const std::string_view why = builder.keep(fmt::format(
        "`{0}` may share its {1} with `{2}`, which is updated in place at {3}; to leave `{0}` as "
        "it was, write `{2} = {2} + ...` there",
        other, before.is(Kind::Tuple) ? "list" : "memory", name, to_string(builder.place())));
    names.assign(other, {binding->value, binding->defined_when, why});
  }
}

bool was_updated(Builder& builder, const Value& value, std::size_t since) {
  return any_memory(builder, value, [&](const Memory& memory) {
    return builder.aliases().was_updated(memory.id, since);
  });
}

}  // namespace shapesat::frontend
