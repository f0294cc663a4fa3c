#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "frontend/tensor/elements.h"
#include "frontend/tensor/reference.h"
#include "rules/term/interval.h"

namespace shapesat::frontend::reference {
namespace {

using rules::Wide;
using enum TensorOp;

template <class Number>
Number number_at(const Tensor& tensor, std::size_t i) {
  if constexpr (std::is_same_v<Number, double>) {
    return real_at(tensor, i);
  } else {
    return integer_at(tensor, i);
  }
}

template <class Number>
Number compare(TensorOp op, Number a, Number b) {
  const std::array results{(a < b), (a <= b), (a > b), (a >= b), (a == b), (a != b)};
  return results[static_cast<std::size_t>(op) - static_cast<std::size_t>(Lt)] ? 1 : 0;
}

/// The remainder takes the divisor's sign, and the quotient is made to match it.
std::pair<double, double> divide(double a, double b) {
  double rest = std::fmod(a, b);
  if (b == 0) return {a / b, rest};
  double quotient = (a - rest) / b;
  if (rest != 0 && (rest < 0) != (b < 0)) {
    rest += b;
    quotient -= 1;
  }
  return {quotient == 0 ? std::copysign(0.0, a / b) : std::round(quotient),
          rest == 0 ? std::copysign(0.0, b) : rest};
}

/// Floats are computed in `double` and rounded when they are stored.
double compute(TensorOp op, double a, double b) {
  switch (op) {
      // clang-format off
    case Neg: return -a;
    case Abs: return std::abs(a);
    case Exp: return std::exp(a);
    case Log: return std::log(a);
    case Sqrt: return std::sqrt(a);
    case Tanh: return std::tanh(a);
    case Add: return a + b;
    case Sub: return a - b;
    case Mul: return a * b;
    case TrueDiv: return a / b;
    case FloorDiv: return divide(a, b).first;
    case Mod: return divide(a, b).second;
    case Pow: return b == 0.5 ? std::sqrt(a) : std::pow(a, b);
    case Maximum: return std::isnan(a) || a > b ? a : b;
    case Minimum: return std::isnan(a) || a < b ? a : b;
    default: return compare(op, a, b);
      // clang-format on
  }
}

std::int64_t wrap(Wide value) { return static_cast<std::int64_t>(value); }

std::int64_t power(std::int64_t base, std::int64_t exponent) {
  std::int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = wrap(Wide{result} * base);
    base = wrap(Wide{base} * base);
  }
  return result;
}

/// Integers wrap, and dividing by zero gives 0.
std::int64_t compute(TensorOp op, std::int64_t a, std::int64_t b) {
  const Wide wide = a;
  switch (op) {
      // clang-format off
    case Neg: return wrap(-wide);
    case Abs: return wrap(std::max(wide, -wide));
    case Invert: return ~a;
    case Add: return wrap(wide + b);
    case Sub: return wrap(wide - b);
    case Mul: return wrap(wide * b);
    case FloorDiv: return wrap(rules::floor_div<Wide>(a, b));
    case Mod: return b == 0 ? 0 : rules::floor_mod(a, b);
    case Pow: return power(a, b);
    case BitAnd: return a & b;
    case BitOr: return a | b;
    case BitXor: return a ^ b;
    case Maximum: return std::max(a, b);
    case Minimum: return std::min(a, b);
    default: return compare(op, a, b);
      // clang-format on
  }
}

/// Calls `body` with a zero of the type that `dtype` is computed in.
template <class Body>
void with_number(DType dtype, const Body& body) {
  if (is_float(dtype)) {
    body(0.0);
  } else {
    body(std::int64_t{0});
  }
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

}  // namespace

Tensor arange(std::int64_t start, std::int64_t stop, std::int64_t step, DType dtype) {
  expect(step != 0, "a step must not be zero");
  const Wide count = std::max<Wide>(0, -rules::floor_div<Wide>(Wide{start} - stop, step));
  expect(rules::fits_int64(count), "an extent does not fit int64");
  Tensor result(dtype, {wrap(count)});
  for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i) {
    store(result, i, wrap(start + Wide{step} * static_cast<Wide>(i)));
  }
  return result;
}

Tensor elementwise(TensorOp op, std::vector<Tensor> operands, DType result) {
  Shape shape;
  for (const Tensor& operand : operands) shape = common_shape(shape, operand.shape());
  for (Tensor& operand : operands) operand = broadcast_to(operand, shape);
  const Tensor& last = operands.back();
  if (op == Invert && result == DType::Bool) op = Eq;
  Tensor values(result, shape);
  const std::size_t size = values.size();
  with_number(last.dtype(), [&]<class Number>(Number zero) {
    for (std::size_t i = 0; i < size; ++i) {
      if (op == Where) {
        store(values, i, number_at<Number>(real_at(operands[0], i) != 0 ? operands[1] : last, i));
      } else {
        const Number second = operands.size() > 1 ? number_at<Number>(last, i) : zero;
        store(values, i, compute(op, number_at<Number>(operands[0], i), second));
      }
    }
  });
  return values;
}

Tensor reduce(TensorOp op, const Tensor& x, const std::optional<Numbers>& axes, bool keepdims) {
  std::vector<bool> reduced(x.rank(), !axes);
  for (const std::int64_t axis : axes.value_or(Numbers{})) {
    expect(!reduced[resolve(axis, x.rank())], "an axis is named twice");
    reduced[resolve(axis, x.rank())] = true;
  }
  Shape shape;
  Numbers order;
  std::size_t count = 1;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (!reduced[axis] || keepdims) shape.push_back(reduced[axis] ? 1 : x.shape()[axis]);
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

Tensor matmul(const Tensor& a, const Tensor& b) {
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

}  // namespace shapesat::frontend::reference
