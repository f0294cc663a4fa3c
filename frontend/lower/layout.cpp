#include "frontend/lower/layout.h"

namespace shapesat::frontend {

using rules::TermId;

Layout layout_of(const backend::Tensor& tensor) {
  Layout layout;
  for (const std::int64_t stride : tensor.strides()) {
    const Stride sign = stride < 0 ? Stride::Negative : Stride::Natural;
    layout.push_back(stride == 1 ? Stride::One : sign);
  }
  return layout;
}

std::vector<TermId> stride_terms(rules::Terms& terms, const Layout& layout) {
  std::vector<TermId> strides;
  for (const Stride stride : layout) {
    const rules::Sort sort = stride == Stride::Negative ? rules::Sort::Int : rules::Sort::Dim;
    strides.push_back(stride == Stride::One ? terms.integer(1)
                                            : backend::fresh_variable(terms, sort));
  }
  return strides;
}

TermId offset_of(rules::Terms& terms, std::span<const TermId> index,
                 std::span<const TermId> strides) {
  backend::Expr offset = backend::integer(terms, 0);
  for (std::size_t axis = 0; axis < index.size(); ++axis)
    offset = offset + backend::Expr(terms, index[axis]) * backend::Expr(terms, strides[axis]);
  return offset.id();
}

}  // namespace shapesat::frontend
