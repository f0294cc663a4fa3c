#include "backend/kernel.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

namespace shapesat::backend {

ValueId Kernel::add(Value value) {
  values.push_back(std::move(value));
  return static_cast<ValueId>(values.size() - 1);
}

ValueId Kernel::load(BufferId buffer, DType dtype, TermId offset, TermId guard) {
  const ValueId element = add({.operation = Operation::Load,
                               .dtype = dtype == DType::Bool ? DType::U8 : dtype,
                               .term = offset,
                               .guard = guard,
                               .buffer = buffer});
  return dtype == DType::Bool ? add({Operation::Cast, dtype, {element}}) : element;
}

std::vector<ValueId> Kernel::results() const {
  std::vector<ValueId> result;
  result.reserve(stores.size() + 1);
  for (const Store& store : stores) result.push_back(store.value);
  if (failure != kNoValue) result.push_back(failure);
  return result;
}

std::vector<TermId> Kernel::index_terms() const {
  std::vector<TermId> result;
  for (const Value& value : values) {
    if (value.term != kNoTerm) result.push_back(value.term);
    if (value.guard != kNoTerm) result.push_back(value.guard);
  }
  return result;
}

void Kernel::map_terms(const std::function<TermId(TermId)>& change) {
  for (Value& value : values) {
    if (value.term != kNoTerm) value.term = change(value.term);
    if (value.guard != kNoTerm) value.guard = change(value.guard);
  }
}

std::vector<ValueId> Kernel::find_all(Operation operation) const {
  std::vector<ValueId> result;
  for (ValueId id = 0; id < values.size(); ++id) {
    if (values[id].operation == operation) result.push_back(id);
  }
  return result;
}

void Kernel::merge_equal_values(const std::function<bool(TermId, TermId)>& are_equal) {
  const auto is_same = [&](const Value& a, const Value& b) {
    const auto fields = [](const Value& value) {
      return std::tie(value.operation, value.dtype, value.operands, value.buffer, value.integer,
                      value.combine, value.loops);
    };
    const auto agree = [&](TermId x, TermId y) {
      return x == y || (a.operation == Operation::Load && are_equal && are_equal(x, y));
    };
    return fields(a) == fields(b) &&
           std::bit_cast<std::uint64_t>(a.real) == std::bit_cast<std::uint64_t>(b.real) &&
           agree(a.term, b.term) && agree(a.guard, b.guard);
  };
  std::vector<ValueId> renamed;
  for (Value& value : std::exchange(values, {})) {
    for (ValueId& operand : value.operands) operand = renamed[operand];
    const auto found =
        std::ranges::find_if(values, [&](const Value& kept) { return is_same(kept, value); });
    renamed.push_back(static_cast<ValueId>(found - values.begin()));
    if (found == values.end()) values.push_back(std::move(value));
  }
  for (Store& store : stores) store.value = renamed[store.value];
  if (failure != kNoValue) failure = renamed[failure];
}

std::vector<TermId> extents(std::span<const Loop> loops) {
  std::vector<TermId> result;
  for (const Loop& loop : loops) result.push_back(loop.extent);
  return result;
}

std::vector<TermId> indices(std::span<const Loop> loops) {
  std::vector<TermId> result;
  for (const Loop& loop : loops) result.push_back(loop.index);
  return result;
}

Expr flatten(Terms& terms, std::span<const TermId> index, std::span<const TermId> shape) {
  Expr position = integer(terms, 0);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    position = position * Expr(terms, shape[axis]) + Expr(terms, index[axis]);
  }
  return position;
}

std::vector<TermId> unflatten(Terms& terms, TermId position, std::span<const TermId> shape) {
  std::vector<TermId> index(shape.size());
  Expr rest(terms, position);
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    const Expr extent(terms, shape[axis]);
    index[axis] = (rest % extent).id();
    rest = rest / extent;
  }
  if (!index.empty()) index[0] = rest.id();
  return index;
}

}  // namespace shapesat::backend
