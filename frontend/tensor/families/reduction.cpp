// The operators that combine the elements along some axes: `sum`, `mean`, `max`, `min` and `@`.
#include <algorithm>
#include <utility>

#include "frontend/tensor/operators.h"

namespace shapesat::frontend {
namespace {

using namespace reference;
using enum TensorOp;

// sum, mean, max and min

Typing reduce_typing(const Node& node, Elements operands) {
  if (is_float(operands[0].dtype) || node.op > Mean) return typed(operands[0].dtype);
  return typed(node.op == Sum ? DType::I64 : DType::F64);
}

Extents reduce_shape(Sizes& sizes, Node& node, Shapes operands) {
  const Extents& shape = operands[0];
  const Axes axes = checked_axes(sizes, node, shape.size());
  for (const std::size_t axis : node.op > Mean ? axes : Axes{}) {
    sizes.require(sizes.compare(shape[axis], rules::Op::Gt, 0),
                  {"the axis must not be empty", shape[axis]});
  }
  Extents result;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) {
      result.push_back(shape[axis]);
    } else if (node.keepdims) {
      result.push_back(sizes.integer(1));
    }
  }
  return result;
}

Reads reduce_reads(Arithmetic& /*math*/, const Site& site) {
  const std::size_t rank = site.operand_shape().size();
  const Axes axes = axes_of(site.node, rank);
  Extents read;
  std::size_t reduced = 0;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(axes, axis) > 0) {
      read.push_back(site.inner[reduced++]);
    } else {
      read.push_back(site.index[site.node.keepdims ? axis : axis - reduced]);
    }
  }
  return {{site.node.operands[0], std::move(read)}};
}

Tensor reduce_reference(const Call& call) {
  const Tensor& x = call.operands[0];
  const TensorOp op = call.node.op;
  const std::optional<Numbers>& axes = call.node.axes;
  expect(op != Sum || call.elements[0].dtype != DType::U8, kUnsignedSum);
  std::vector<bool> reduced(x.rank(), !axes);
  for (const std::int64_t axis : axes.value_or(Numbers{})) {
    expect(!reduced[resolve(axis, x.rank())], "an axis is named twice");
    reduced[resolve(axis, x.rank())] = true;
  }
  Shape shape;
  Numbers order;
  std::size_t count = 1;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (!reduced[axis] || call.node.keepdims) shape.push_back(reduced[axis] ? 1 : x.shape()[axis]);
    if (reduced[axis]) count *= static_cast<std::size_t>(x.shape()[axis]);
    order.push_back(static_cast<std::int64_t>(axis));
  }
  std::ranges::stable_partition(
      order, [&](auto axis) { return !reduced[static_cast<std::size_t>(axis)]; });
  const bool adds = op == Sum || op == Mean;
  expect(adds || count > 0, "the axis must not be empty");
  const TensorOp extreme = op == Max ? Maximum : Minimum;
  const Tensor rows = transpose(x, order);
  Tensor result(x.dtype(), std::move(shape));
  with_number(x.dtype(), [&]<class Number>(Number zero) {
    for (std::size_t row = 0; row < result.size(); ++row) {
      Number total = adds ? zero : number_at<Number>(rows, row * count);
      for (std::size_t i = 0; i < count; ++i) {
        total = compute(adds ? Add : extreme, total, number_at<Number>(rows, row * count + i));
      }
      store(result, row, op == Mean ? total / static_cast<Number>(count) : total);
    }
  });
  return result;
}

Printed reduce_text(const Speller& speller) { return speller.method(speller.with_axes({})); }

TensorOperator entry(TensorOp op, std::string_view name) {
  return {op,           name,         Pattern::Reduce,  reduce_typing,
          reduce_shape, reduce_reads, reduce_reference, reduce_text};
}

// @

Extents matmul_shape(Sizes& sizes, Node& /*node*/, Shapes operands) {
  const Extents& a = operands[0];
  const Extents& b = operands[1];
  if (a.empty() || b.empty()) sizes.refuse({"each operand needs an axis"});
  const auto batch = [](const Extents& shape) {
    return Extents(shape.begin(), shape.size() > 2 ? shape.end() - 2 : shape.begin());
  };
  const TermId inner = b.size() > 1 ? b[b.size() - 2] : b[0];
  sizes.require(sizes.equal(a.back(), inner), {"the inner extents must be equal", a.back(), inner});
  Extents shape = broadcast_shape(sizes, batch(a), batch(b));
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  return shape;
}

Reads matmul_reads(Arithmetic& math, const Site& site) {
  const View a = site.operand_shape(0);
  const View b = site.operand_shape(1);
  const std::size_t batch = std::max<std::size_t>({a.size(), b.size(), 2}) - 2;
  const auto batch_index = [&](View shape) {
    return stretch(math, site.index, View(shape_of(site.node)).first(batch),
                   shape.first(std::max<std::size_t>(shape.size(), 2) - 2));
  };
  Extents left = batch_index(a);
  Extents right = batch_index(b);
  if (a.size() > 1) left.push_back(site.index[batch]);
  left.push_back(site.inner[0]);
  right.push_back(site.inner[0]);
  if (b.size() > 1) right.push_back(site.index.back());
  return {{site.node.operands[0], left}, {site.node.operands[1], right}};
}

/// Gives a vector the axis of 1 that makes it a row or a column.
Tensor as_matrix(const Tensor& x, bool is_row) {
  expect(x.rank() > 0, "each operand needs an axis");
  if (x.rank() > 1) return x;
  return reshape(x, is_row ? Shape{1, x.shape()[0]} : Shape{x.shape()[0], 1});
}

Shape with_matrix(Shape batch, std::int64_t rows, std::int64_t columns) {
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

Tensor matmul_reference(const Call& call) {
  const Tensor& a = call.operands[0];
  const Tensor& b = call.operands[1];
  Tensor left = as_matrix(a, true);
  Tensor right = as_matrix(b, false);
  const std::int64_t rows = left.shape()[left.rank() - 2];
  const std::int64_t inner = left.shape().back();
  const std::int64_t columns = right.shape().back();
  expect(inner == right.shape()[right.rank() - 2], "the inner extents must be equal");
  Shape shape = common_shape({left.shape().begin(), left.shape().end() - 2},
                             {right.shape().begin(), right.shape().end() - 2});
  left = broadcast_to(left, with_matrix(shape, rows, inner));
  right = broadcast_to(right, with_matrix(shape, inner, columns));
  if (a.rank() > 1) shape.push_back(rows);
  if (b.rank() > 1) shape.push_back(columns);
  Tensor result(a.dtype(), std::move(shape));
  const auto height = static_cast<std::size_t>(rows);
  const auto depth = static_cast<std::size_t>(inner);
  const auto breadth = static_cast<std::size_t>(columns);
  with_number(a.dtype(), [&]<class Number>(Number zero) {
    for (std::size_t i = 0; i < result.size(); ++i) {
      const std::size_t row = i / breadth;
      Number total = zero;
      for (std::size_t k = 0; k < depth; ++k) {
        const std::size_t below = (row / height * depth + k) * breadth + i % breadth;
        total = compute(Add, total,
                        compute(Mul, number_at<Number>(left, row * depth + k),
                                number_at<Number>(right, below)));
      }
      store(result, i, total);
    }
  });
  return result;
}

Printed matmul_text(const Speller& speller) {
  return speller.infix(Precedence::Product, Precedence::Product, Precedence::Unary);
}

}  // namespace

std::vector<TensorOperator> reduction_operators() {
  return {
      entry(Sum, "sum"),
      entry(Mean, "mean"),
      entry(Max, "max"),
      entry(Min, "min"),
      {MatMul, "@", Pattern::Reduce, like_all, matmul_shape, matmul_reads, matmul_reference,
       matmul_text},
  };
}

}  // namespace shapesat::frontend
