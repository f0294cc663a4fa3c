#include "frontend/tensor/index_maps.h"

#include <algorithm>
#include <utility>

#include "backend/kernel.h"

namespace shapesat::frontend {
namespace {

using rules::Op;
using Index = std::vector<TermId>;
using View = std::span<const TermId>;

const Extents& operand_shape(const Site& site, std::size_t operand = 0) {
  return shape_of(site.program.nodes[site.node.operands[operand]]);
}

std::vector<Read> read_first(const Site& site, Index index) {
  return {{site.node.operands[0], std::move(index)}};
}

void append(Index& index, View more) { index.insert(index.end(), more.begin(), more.end()); }

/// Where `index`, in `to`, falls in a shape `from` that was broadcast to it.
Index stretch(Arithmetic& math, View index, View to, View from) {
  Index result;
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    const std::size_t outer = to.size() - from.size() + axis;
    const bool same = from[axis] == to[outer] && !math.literal(from[axis]);
    result.push_back(
        same ? index[outer]
             : math.choose(math.compare(from[axis], Op::Eq, 1), math.integer(0), index[outer]));
  }
  return result;
}

/// The step of a slice with `length` items. Only one with a single item can have a huge step, which
/// would overflow at an index that a guard rules out.
TermId stride(Arithmetic& math, TermId step, TermId length) {
  constexpr std::int64_t kModest = 1 << 20;
  if (step == kNoTerm) return math.integer(1);
  if (const auto value = math.literal(step); value > -kModest && value < kModest) return step;
  return math.choose(math.compare(length, Op::Gt, 1), step, math.integer(0));
}

/// The product of `extents` as a term that does not depend on how it is grouped.
TermId sorted_product(Arithmetic& math, View extents) {
  constexpr std::size_t kMaxFactors = 64;
  Index factors(extents.begin(), extents.end());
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

}  // namespace

Extents inner_extents(const Program& program, const Node& node) {
  const Pattern pattern = operator_of(node.op).pattern;
  if (pattern != Pattern::Reduce && pattern != Pattern::Gather) return {};
  const Extents& shape = shape_of(program.nodes[node.operands[0]]);
  if (node.op == TensorOp::MatMul) return {shape.back()};
  Axes axes = axes_of(node, shape.size());
  std::ranges::sort(axes);
  Extents extents;
  for (const std::size_t axis : axes) extents.push_back(shape[axis]);
  return extents;
}

TermId source_term(Arithmetic& math, const Site& site) {
  const Index& sizes = site.node.sizes;
  if (site.node.op == TensorOp::Scalar) return math.terms().as_number(sizes[0]);
  return math.add(sizes[0], math.mul(site.index[0], sizes[2]));
}

namespace index_maps {

std::vector<Read> nothing(Arithmetic& /*math*/, const Site& /*site*/) { return {}; }

std::vector<Read> broadcast(Arithmetic& math, const Site& site) {
  std::vector<Read> reads;
  for (const NodeId operand : site.node.operands) {
    const Extents& from = shape_of(site.program.nodes[operand]);
    reads.push_back({operand, stretch(math, site.index, shape_of(site.node), from)});
  }
  return reads;
}

std::vector<Read> fill(Arithmetic& math, const Site& site) {
  return read_first(site, stretch(math, site.index, shape_of(site.node), operand_shape(site)));
}

std::vector<Read> index(Arithmetic& math, const Site& site) {
  Index read;
  std::size_t axis = 0;
  for (const Subscript& item : expand_subscripts(site.node.subscripts, site.node.firsts.size())) {
    if (item.kind != Subscript::Kind::NewAxis) read.push_back(site.node.firsts[read.size()]);
    if (item.kind == Subscript::Kind::Slice) {
      const TermId step = stride(math, item.step, shape_of(site.node)[axis]);
      read.back() = math.add(read.back(), math.mul(site.index[axis], step));
    }
    if (item.kind != Subscript::Kind::At) ++axis;
  }
  return read_first(site, std::move(read));
}

std::vector<Read> reshape(Arithmetic& math, const Site& site) {
  View from = operand_shape(site);
  View to = shape_of(site.node);
  Index read;
  while (!from.empty()) {
    const auto [taken, given] = leading_group(math, from, to);
    const TermId position =
        backend::flatten(math.terms(), site.index.last(to.size()), to.first(given)).id();
    append(read, backend::unflatten(math.terms(), position, from.first(taken)));
    from = from.subspan(taken);
    to = to.subspan(given);
  }
  return read_first(site, std::move(read));
}

std::vector<Read> transpose(Arithmetic& /*math*/, const Site& site) {
  Axes axes = axes_of(site.node, site.index.size());
  if (!site.node.axes) std::ranges::reverse(axes);
  Index read(axes.size());
  for (std::size_t axis = 0; axis < axes.size(); ++axis) read[axes[axis]] = site.index[axis];
  return read_first(site, std::move(read));
}

std::vector<Read> concatenate(Arithmetic& math, const Site& site) {
  const std::size_t axis = axes_of(site.node, site.index.size())[0];
  std::vector<Read> reads;
  TermId offset = math.integer(0);
  for (std::size_t part = 0; part < site.node.operands.size(); ++part) {
    Index read(site.index.begin(), site.index.end());
    read[axis] = math.sub(read[axis], offset);
    offset = math.add(offset, operand_shape(site, part)[axis]);
    reads.push_back({site.node.operands[part], read, math.less(site.index[axis], offset)});
  }
  reads.back().when = kNoTerm;
  return reads;
}

std::vector<Read> stack(Arithmetic& math, const Site& site) {
  const std::size_t axis = axes_of(site.node, site.index.size())[0];
  Index read(site.index.begin(), site.index.end());
  read.erase(read.begin() + static_cast<std::ptrdiff_t>(axis));
  std::vector<Read> reads;
  for (const NodeId part : site.node.operands) {
    reads.push_back({part, read, math.compare(site.index[axis], Op::Eq, std::ssize(reads))});
  }
  reads.back().when = kNoTerm;
  return reads;
}

std::vector<Read> pad(Arithmetic& math, const Site& site) {
  const Index& widths = site.node.sizes;
  Read inside{site.node.operands[0], {}, math.boolean(true)};
  for (std::size_t axis = 0; axis < site.index.size(); ++axis) {
    const std::size_t pair = 2 * axis % widths.size();
    const TermId position = inside.index.emplace_back(math.sub(site.index[axis], widths[pair]));
    if (math.literal(widths[pair]) != 0) {
      inside.when = math.both(inside.when, math.at_most(widths[pair], site.index[axis]));
    }
    if (math.literal(widths[pair + 1]) != 0) {
      inside.when = math.both(inside.when, math.less(position, operand_shape(site)[axis]));
    }
  }
  return {inside, {site.node.operands[1]}};
}

std::vector<Read> roll(Arithmetic& math, const Site& site) {
  const Extents& shape = operand_shape(site);
  if (!site.node.axes) {
    const TermId position =
        math.sub(backend::flatten(math.terms(), site.index, shape).id(), site.node.sizes[0]);
    return read_first(
        site, backend::unflatten(math.terms(), math.mod(position, math.product(shape)), shape));
  }
  Index read(site.index.begin(), site.index.end());
  const Axes axes = axes_of(site.node, shape.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    read[axes[i]] = math.mod(math.sub(read[axes[i]], site.node.sizes[i]), shape[axes[i]]);
  }
  return read_first(site, std::move(read));
}

std::vector<Read> tile(Arithmetic& math, const Site& site) {
  const Extents& shape = operand_shape(site);
  const View index = site.index.last(shape.size());
  const View tiled = View(shape_of(site.node)).last(shape.size());
  Index read;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    read.push_back(tiled[axis] == shape[axis] ? index[axis] : math.mod(index[axis], shape[axis]));
  }
  return read_first(site, std::move(read));
}

std::vector<Read> take(Arithmetic& /*math*/, const Site& site) {
  const std::size_t axis = axes_of(site.node, operand_shape(site).size())[0];
  const std::size_t count = operand_shape(site, 1).size();
  std::vector<Read> reads{{site.node.operands[0]}, {site.node.operands[1]}};
  append(reads[0].index, site.index.first(axis));
  append(reads[0].index, site.inner);
  append(reads[0].index, site.index.subspan(axis + count));
  append(reads[1].index, site.index.subspan(axis, count));
  return reads;
}

std::vector<Read> reduce(Arithmetic& /*math*/, const Site& site) {
  const std::size_t rank = operand_shape(site).size();
  const Axes axes = axes_of(site.node, rank);
  Index read;
  std::size_t reduced = 0;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(axes, axis) > 0) {
      read.push_back(site.inner[reduced++]);
    } else {
      read.push_back(site.index[site.node.keepdims ? axis : axis - reduced]);
    }
  }
  return read_first(site, std::move(read));
}

std::vector<Read> matmul(Arithmetic& math, const Site& site) {
  const View a = operand_shape(site, 0);
  const View b = operand_shape(site, 1);
  const std::size_t batch = std::max<std::size_t>({a.size(), b.size(), 2}) - 2;
  const auto batch_index = [&](View shape) {
    return stretch(math, site.index, View(shape_of(site.node)).first(batch),
                   shape.first(std::max<std::size_t>(shape.size(), 2) - 2));
  };
  Index left = batch_index(a);
  Index right = batch_index(b);
  if (a.size() > 1) left.push_back(site.index[batch]);
  left.push_back(site.inner[0]);
  right.push_back(site.inner[0]);
  if (b.size() > 1) right.push_back(site.index.back());
  return {{site.node.operands[0], left}, {site.node.operands[1], right}};
}

}  // namespace index_maps
}  // namespace shapesat::frontend
