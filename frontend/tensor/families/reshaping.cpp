// The operators that keep each element once: `reshape`, `squeeze`, `transpose`, `specify_shape`.
#include <algorithm>
#include <iterator>
#include <utility>

#include "backend/kernel.h"
#include "frontend/limits.h"
#include "frontend/tensor/operators.h"

namespace shapesat::frontend {
namespace {

using namespace reference;
using enum TensorOp;
using rules::Op;

// reshape and squeeze

Extents reshape_shape(Sizes& sizes, Node& node, Shapes operands) {
  const TermId size = sizes.product(operands[0]);
  const Extents& wanted = node.sizes;
  std::vector<TermId> inferred;
  Extents given;
  TermId infers = sizes.boolean(false);
  for (const TermId entry : wanted) {
    TermId& negative = inferred.emplace_back(sizes.compare(entry, Op::Lt, 0));
    if (sizes.holds(sizes.negate(negative))) negative = sizes.boolean(false);
    if (sizes.holds(negative)) negative = sizes.boolean(true);
    sizes.require(sizes.negate(sizes.both(infers, negative)), {"only one extent can be inferred"});
    infers = sizes.either(infers, negative);
    given.push_back(sizes.choose(negative, sizes.integer(1), entry));
  }
  const TermId rest = sizes.product(given);
  sizes.require(sizes.implies(infers, sizes.compare(rest, Op::Ne, 0)),
                {"an extent cannot be inferred beside one that is 0"});
  const TermId divides = sizes.compare(sizes.mod(size, rest), Op::Eq, 0);
  sizes.require(sizes.choose(infers, divides, sizes.equal(size, rest)),
                {"the new shape must hold as many elements", size, rest});
  for (std::size_t axis = 0; axis < given.size(); ++axis) {
    if (sizes.literal(inferred[axis]) == 0) continue;
    given[axis] = sizes.simplify(sizes.choose(inferred[axis], sizes.div(size, rest), wanted[axis]));
  }
  return given;
}

/// The product of `extents` as a term that does not depend on how it is grouped.
TermId sorted_product(Arithmetic& math, View extents) {
  Extents factors(extents.begin(), extents.end());
  for (std::size_t i = 0; i < factors.size(); ++i) {
    while (math.terms()[factors[i]].op == Op::Mul && factors.size() < kMaxFactors) {
      const rules::Term& product = math.terms()[factors[i]];
      factors[i] = product.args[0];
      factors.push_back(product.args[1]);
    }
  }
  std::ranges::sort(factors);
  return math.product(factors);
}

/// The fewest leading axes of each shape that plainly hold the same number of elements.
std::pair<std::size_t, std::size_t> leading_group(Arithmetic& math, View a, View b) {
  for (std::size_t total = 1; total < a.size() + b.size(); ++total) {
    for (std::size_t i = total - std::min(total, b.size()); i <= std::min(total, a.size()); ++i) {
      const std::size_t j = total - i;
      if (sorted_product(math, a.first(i)) == sorted_product(math, b.first(j)) ||
          sorted_product(math, a.subspan(i)) == sorted_product(math, b.subspan(j))) {
        return {i, j};
      }
    }
  }
  return {a.size(), b.size()};
}

Reads reshape_reads(Arithmetic& math, const Site& site) {
  View from = site.operand_shape();
  View to = shape_of(site.node);
  Extents read;
  while (!from.empty()) {
    const auto [taken, given] = leading_group(math, from, to);
    const TermId position =
        backend::flatten(math.terms(), site.index.last(to.size()), to.first(given)).id();
    std::ranges::copy(backend::unflatten(math.terms(), position, from.first(taken)),
                      std::back_inserter(read));
    from = from.subspan(taken);
    to = to.subspan(given);
  }
  return {{site.node.operands[0], std::move(read)}};
}

Tensor reshape_reference(const Call& call) {
  Shape squeezed = call.operands[0].shape();
  std::erase(squeezed, 1);
  return reshape(call.operands[0], call.node.op == Squeeze ? squeezed : call.sizes);
}

Printed reshape_text(const Speller& speller) {
  return speller.method(speller.node.sizes.empty() ? Words{"()"} : speller.sizes());
}

// transpose

Extents transpose_shape(Sizes& sizes, Node& node, Shapes operands) {
  const Extents& from = operands[0];
  if (!node.axes) return {from.rbegin(), from.rend()};
  if (node.axes->size() != from.size()) sizes.refuse({"each axis must be named once"});
  Extents shape;
  for (const std::size_t axis : checked_axes(sizes, node, from.size())) shape.push_back(from[axis]);
  return shape;
}

Reads transpose_reads(Arithmetic& /*math*/, const Site& site) {
  Axes axes = axes_of(site.node, site.index.size());
  if (!site.node.axes) std::ranges::reverse(axes);
  Extents read(axes.size());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) read[axes[axis]] = site.index[axis];
  return {{site.node.operands[0], std::move(read)}};
}

Tensor transpose_reference(const Call& call) { return transpose(call.operands[0], call.node.axes); }

Printed transpose_text(const Speller& speller) {
  if (!speller.node.axes) return {speller.receiver() + ".T"};
  // PyTorch would exchange two axes that are given one by one.
  const Words axes = speller.axes();
  return speller.method(axes.size() == 2 && axes_of(speller.node, 2)[0] == 0 ? Words{as_tuple(axes)}
                                                                             : axes);
}

// specify_shape

Extents specify_shape(Sizes& sizes, Node& node, Shapes operands) {
  std::optional<TensorType> narrowed = meet({.shape = operands[0]}, {.shape = node.sizes},
                                            [&](TermId a, TermId b) { return unify(sizes, a, b); });
  if (!narrowed || !narrowed->shape) sizes.refuse({"the rank is not the one specified"});
  return std::move(*narrowed->shape);
}

Tensor specify_reference(const Call& call) {
  const Tensor& x = call.operands[0];
  expect(x.rank() == call.sizes.size(), "the rank is not the one specified");
  for (std::size_t i = 0; i < x.rank(); ++i) {
    expect(call.node.sizes[i] == kNoTerm || call.sizes[i] == x.shape()[i], "extents must be equal");
  }
  return x;
}

}  // namespace

std::vector<TensorOperator> reshaping_operators() {
  return {
      {Reshape, "reshape", Pattern::Move, like_first, reshape_shape, reshape_reads,
       reshape_reference, reshape_text},
      {Squeeze, "squeeze", Pattern::Move, like_first, nullptr, reshape_reads, reshape_reference,
       function_text},
      {Transpose, "transpose", Pattern::Move, like_first, transpose_shape, transpose_reads,
       transpose_reference, transpose_text},
      {SpecifyShape, "specify_shape", Pattern::Move, like_first, specify_shape, fill_reads,
       specify_reference, function_text},
  };
}

}  // namespace shapesat::frontend
