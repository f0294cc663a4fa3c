#include "frontend/tensor/type.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "frontend/limits.h"
#include "rules/text/printer.h"

namespace shapesat::frontend {
namespace {

/// Bools, integers, floats.
int category(DType dtype) {
  if (is_float(dtype)) return 2;
  return dtype == DType::Bool ? 0 : 1;
}

DType promote(DType a, DType b) {
  const DType low = std::min(a, b);
  const DType high = std::max(a, b);
  if (low == DType::F16 && high == DType::BF16) return DType::F32;
  // Only f64 is taken to hold a wide integer.
  return is_float(high) && (low == DType::I32 || low == DType::I64) ? DType::F64 : high;
}

Device join(const Device& a, const Device& b) {
  if (a.kind != b.kind) return {};
  return a == b ? a : Device{a.kind};
}

}  // namespace

Element promote(std::span<const Element> elements) {
  std::optional<DType> strong;
  DType weak = DType::Bool;
  for (const Element& element : elements) {
    if (element.weak) {
      weak = std::max(weak, element.dtype);
    } else {
      strong = promote(strong.value_or(DType::Bool), element.dtype);
    }
  }
  if (!strong) return {weak, true};
  return {category(weak) > category(*strong) ? weak : *strong};
}

DType promote_as_pytorch(std::span<const Element> with_axes,
                         std::span<const Element> without_axes) {
  std::array<DType, 3> widest{};
  const auto wider = [](DType a, DType b) {
    return is_float(a) && is_float(b) ? promote(a, b) : std::max(a, b);
  };
  for (const Element& element : with_axes) widest[0] = wider(widest[0], element.dtype);
  for (const Element& element : without_axes) {
    DType& own = widest[element.weak ? 2 : 1];
    own = wider(own, element.weak ? std::min(element.dtype, DType::F32) : element.dtype);
  }
  return std::ranges::max(widest, {}, category);
}

std::string to_string(const Device& device) {
  if (device.index) return fmt::format("cuda({})", *device.index);
  if (device.kind == Device::Kind::Unknown) return {};
  return device.kind == Device::Kind::Cpu ? "cpu" : "cuda";
}

std::optional<Device> meet(const Device& a, const Device& b) {
  const Device common = join(a, b);
  if (common == a) return b;
  if (common == b) return a;
  return std::nullopt;
}

bool is_super(const TensorType& a, const TensorType& b) { return join(a, b) == a; }

TensorType join(const TensorType& a, const TensorType& b, const CombineExtents& combine) {
  TensorType result{.element = a.element == b.element ? a.element : std::nullopt,
                    .device = join(a.device, b.device)};
  result.is_number_on_some_path = !result.element && (may_be_number(a) || may_be_number(b));
  if (!a.shape || !b.shape || a.shape->size() != b.shape->size()) return result;
  std::ranges::transform(*a.shape, *b.shape, std::back_inserter(result.shape.emplace()),
                         [&](TermId first, TermId second) {
                           if (first == second) return first;
                           const bool known = first != kNoTerm && second != kNoTerm;
                           return known && combine ? combine(first, second) : kNoTerm;
                         });
  return result;
}

std::optional<TensorType> meet(const TensorType& a, const TensorType& b,
                               const CombineExtents& combine) {
  const std::optional<Device> device = meet(a.device, b.device);
  if (!device || (a.element && b.element && a.element != b.element)) return std::nullopt;
  TensorType result{a.element ? a.element : b.element, *device, a.shape ? a.shape : b.shape};
  result.is_number_on_some_path = a.is_number_on_some_path && b.is_number_on_some_path;
  if (!a.shape || !b.shape || !result.shape) return result;
  if (a.shape->size() != b.shape->size()) return std::nullopt;
  for (std::size_t axis = 0; axis < b.shape->size(); ++axis) {
    TermId& extent = (*result.shape)[axis];
    const TermId other = (*b.shape)[axis];
    if (other == kNoTerm || other == extent) continue;
    if (extent == kNoTerm) {
      extent = other;
    } else {
      extent = combine ? combine(extent, other) : kNoTerm;
      if (extent == kNoTerm) return std::nullopt;
    }
  }
  return result;
}

std::string to_string(const TensorType& type, const std::function<std::string(TermId)>& spell) {
  if (type.element && type.element->weak) {
    constexpr std::array kPythonTypes{"bool", "int", "float"};
    return kPythonTypes[static_cast<std::size_t>(category(type.element->dtype))];
  }
  std::string extents = type.shape ? "" : "...";
  for (const TermId extent : type.shape.value_or(Extents{})) {
    if (!extents.empty()) extents += ", ";
    extents += extent == kNoTerm ? "None" : spell(extent);
  }
  const std::string device = to_string(type.device);
  return fmt::format("{}[{}]{}{}", type.element ? name(type.element->dtype) : "any",
                     extents.empty() ? "()" : extents, device.empty() ? "" : " @ ", device);
}

std::string to_string(const TensorType& type, const rules::Terms& terms) {
  return to_string(type, [&](TermId extent) { return to_line(terms, extent, kShownOperators); });
}

}  // namespace shapesat::frontend
