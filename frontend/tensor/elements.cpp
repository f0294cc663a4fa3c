#include "frontend/tensor/elements.h"

#include <limits>

namespace shapesat::frontend {
namespace {

using backend::DType;
using backend::Tensor;

template <class Integer>
std::pair<std::int64_t, std::int64_t> range_of() {
  return {std::numeric_limits<Integer>::min(), std::numeric_limits<Integer>::max()};
}

template <class T>
T& at(const Tensor& tensor, std::size_t i) {
  return static_cast<T*>(tensor.memory().get())[i];
}

template <class Integer = std::int64_t>
std::int64_t truncate(double value) {
  constexpr Integer kLeast = std::numeric_limits<Integer>::min();
  const bool fits = value >= static_cast<double>(kLeast) && value < -static_cast<double>(kLeast);
  return fits ? static_cast<Integer>(value) : kLeast;
}

}  // namespace

std::pair<std::int64_t, std::int64_t> integer_range(DType dtype) {
  if (dtype == DType::U8) return range_of<std::uint8_t>();
  return dtype == DType::I32 ? range_of<std::int32_t>() : range_of<std::int64_t>();
}

std::int64_t integer_at(const Tensor& tensor, std::size_t i) {
  switch (tensor.dtype()) {
    case DType::Bool:
    case DType::U8:
      return at<std::uint8_t>(tensor, i);
    case DType::I32:
      return at<std::int32_t>(tensor, i);
    case DType::I64:
      return at<std::int64_t>(tensor, i);
    case DType::F16:
    case DType::BF16:
      return truncate(backend::from_short_float(tensor.dtype(), at<std::uint16_t>(tensor, i)));
    case DType::F32:
      return truncate(at<float>(tensor, i));
    case DType::F64:
      break;
  }
  return truncate(at<double>(tensor, i));
}

double real_at(const Tensor& tensor, std::size_t i) {
  switch (tensor.dtype()) {
    case DType::F16:
    case DType::BF16:
      return backend::from_short_float(tensor.dtype(), at<std::uint16_t>(tensor, i));
    case DType::F32:
      return at<float>(tensor, i);
    case DType::F64:
      return at<double>(tensor, i);
    default:
      return static_cast<double>(integer_at(tensor, i));
  }
}

void store(const Tensor& tensor, std::size_t i, std::int64_t value) {
  switch (tensor.dtype()) {
    case DType::Bool:
      at<std::uint8_t>(tensor, i) = value != 0 ? 1 : 0;
      break;
    case DType::U8:
      at<std::uint8_t>(tensor, i) = static_cast<std::uint8_t>(value);
      break;
    case DType::I32:
      at<std::int32_t>(tensor, i) = static_cast<std::int32_t>(value);
      break;
    case DType::I64:
      at<std::int64_t>(tensor, i) = value;
      break;
    case DType::F16:
    case DType::BF16:
      at<std::uint16_t>(tensor, i) =
          backend::to_short_float(tensor.dtype(), static_cast<double>(value));
      break;
    case DType::F32:
      at<float>(tensor, i) = static_cast<float>(value);
      break;
    case DType::F64:
      at<double>(tensor, i) = static_cast<double>(value);
  }
}

void store(const Tensor& tensor, std::size_t i, double value) {
  switch (tensor.dtype()) {
    case DType::Bool:
      at<std::uint8_t>(tensor, i) = value != 0 ? 1 : 0;
      break;
    case DType::F16:
    case DType::BF16:
      at<std::uint16_t>(tensor, i) = backend::to_short_float(tensor.dtype(), value);
      break;
    case DType::F32:
      at<float>(tensor, i) = static_cast<float>(value);
      break;
    case DType::F64:
      at<double>(tensor, i) = value;
      break;
    case DType::I64:
      store(tensor, i, truncate(value));
      break;
    default:
      store(tensor, i, truncate<std::int32_t>(value));
  }
}

Tensor convert(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  Tensor result(dtype, tensor.shape());
  const std::size_t size = tensor.size();
  for (std::size_t i = 0; i < size; ++i) {
    if (is_float(tensor.dtype())) {
      store(result, i, real_at(tensor, i));
    } else {
      store(result, i, integer_at(tensor, i));
    }
  }
  return result;
}

}  // namespace shapesat::frontend
