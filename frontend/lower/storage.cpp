#include "frontend/lower/storage.h"

#include <algorithm>
#include <utility>

#include "frontend/limits.h"

namespace shapesat::frontend {
namespace {

using backend::BufferId;

std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  const std::uint64_t product = (a ^ (a >> 29U)) * 0x9e3779b97f4a7c15;
  return (product ^ (product >> 32U)) + b;
}

bool swaps_last_axes(const Node& node) {
  const std::size_t rank = known_shape(node).size();
  if (node.op != TensorOp::Transpose || rank < 2) return false;
  if (!node.axes) return rank == 2;
  std::vector<std::size_t> axes = axes_of(node, rank);
  std::swap(axes[rank - 2], axes[rank - 1]);
  return std::ranges::is_sorted(axes);
}

}  // namespace

backend::Block Storage::close_block() {
  backend::Block block = std::move(blocks_.back());
  blocks_.pop_back();
  return block;
}

/// A Python number has no step, and is made where it is needed.
backend::Block& Storage::block_of(NodeId id) {
  const auto found = depths_.find(id);
  return found == depths_.end() ? blocks_.back() : blocks_[found->second];
}

void Storage::define(NodeId id) {
  depths_[id] = blocks_.size() - 1;
  limit_footprint(id);
}

BufferId Storage::receive(NodeId id, std::vector<TermId> strides) {
  depths_[id] = blocks_.size() - 1;
  const BufferId buffer = module_->add_buffer(known_dtype(node(id)));
  if (strides.empty()) return buffers_[id] = buffer;
  strided_[id] = {buffer, std::move(strides)};
  return buffer;
}

const StridedBuffer* Storage::strided(NodeId id) const {
  const auto found = strided_.find(id);
  return found == strided_.end() ? nullptr : &found->second;
}

Storage::Footprint Storage::footprint(NodeId id) const {
  const auto found = footprints_.find(id);
  const bool fused =
      found != footprints_.end() && !buffers_.contains(before_reshapes(*program_, id));
  if (fused) return found->second;
  const bool is_number = node(id).op == TensorOp::Scalar || node(id).op == TensorOp::Real;
  Footprint leaf;
  for (std::size_t k = 0; k < (is_number ? 1 : kLoadWeight); ++k) leaf.insert(mix(id, k + 1));
  return leaf;
}

/// Stores the node's largest operands until the rest fits one kernel.
void Storage::limit_footprint(NodeId id) {
  const Node& self = node(id);
  if (self.op == TensorOp::MatMul) return;
  const bool elementwise = operator_of(self.op).pattern == Pattern::Elementwise;
  std::vector<NodeId> operands = self.operands;
  std::ranges::stable_sort(operands, {},
                           [this](NodeId operand) { return footprint(operand).size(); });
  for (;; operands.pop_back()) {
    Footprint all{mix(id, 0)};
    for (std::size_t k = 0; k < self.operands.size(); ++k) {
      const bool same_index = elementwise && node(self.operands[k]).type.shape == self.type.shape;
      for (const std::uint64_t item : footprint(self.operands[k])) {
        all.insert(same_index ? item : mix(mix(item, id), k));
      }
    }
    if (all.size() <= kMaxFused || operands.empty()) {
      footprints_[id] = std::move(all);
      return;
    }
    materialize(operands.back());
  }
}

std::optional<BufferId> Storage::stored(NodeId id) {
  const Node& self = node(id);
  const bool is_table = self.op == TensorOp::Constant && self.constant->size() > 1;
  if (buffers_.contains(id) || is_table || self.op == TensorOp::MatMul) return materialize(id);
  return std::nullopt;
}

BufferId Storage::totals(NodeId id) {
  if (!totals_.contains(id)) {
    const BufferId buffer =
        fill(id, known_shape(node(id)), [&](Fusion& fusion) { return fusion.total(id); });
    totals_.emplace(id, buffer);
  }
  return totals_.at(id);
}

BufferId Storage::materialize(NodeId id) {
  const NodeId base = before_reshapes(*program_, id);
  if (const auto found = buffers_.find(base); found != buffers_.end()) return found->second;
  const BufferId buffer = compute(base);
  if (depths_.contains(base)) buffers_.emplace(base, buffer);
  return buffer;
}

BufferId Storage::claim(NodeId id) {
  BufferId buffer = materialize(id);
  if (!unclaimed_.contains(buffer)) buffer = convert(id, known_dtype(node(id)));
  unclaimed_.erase(buffer);
  return buffer;
}

BufferId Storage::compute(NodeId id) {
  const Node& self = node(id);
  const DType dtype = known_dtype(self);
  if (self.op == TensorOp::Constant) {
    const BufferId buffer = module_->add_buffer(dtype);
    block_of(id).emplace_back(backend::Upload{buffer, *self.constant});
    return buffer;
  }
  if (self.op == TensorOp::MatMul) return multiply(id);
  const bool is_total = operator_of(self.op).pattern == Pattern::Reduce &&
                        self.op != TensorOp::Mean && total_dtype(self) == dtype;
  return is_total ? totals(id) : convert(id, dtype);
}

BufferId Storage::convert(NodeId id, DType dtype) {
  return fill(id, known_shape(node(id)), [&](Fusion& fusion) {
    return fusion.cast(fusion.element(id, fusion.point()), dtype);
  });
}

BufferId Storage::fill(NodeId owner, const Extents& shape, const Element& element) {
  Fusion fusion(*program_, module_->terms, *this, shape);
  const backend::ValueId value = element(fusion);
  const BufferId buffer = allocate(owner, fusion.kernel().values[value].dtype, shape);
  fusion.kernel().stores = {{buffer, value}};
  block_of(owner).emplace_back(std::move(fusion.kernel()));
  return buffer;
}

BufferId Storage::allocate(NodeId owner, DType dtype, const Extents& shape) {
  const BufferId buffer = module_->add_buffer(dtype);
  block_of(owner).emplace_back(backend::Allocate{buffer, shape});
  unclaimed_.insert(buffer);
  return buffer;
}

BufferId Storage::multiply(NodeId id) {
  rules::Terms& terms = module_->terms;
  const Extents& left = known_shape(node(node(id).operands[0]));
  const Extents& right = known_shape(node(node(id).operands[1]));
  const Extents& shape = known_shape(node(id));
  const Extents batch(shape.begin(),
                      shape.end() - (left.size() > 1 ? 1 : 0) - (right.size() > 1 ? 1 : 0));
  const TermId one = terms.integer(1);
  backend::Product product{.left = factor(id, 0, batch),
                           .right = factor(id, 1, batch),
                           .batch = backend::product(terms, batch).id(),
                           .rows = left.size() > 1 ? left[left.size() - 2] : one,
                           .columns = right.size() > 1 ? right.back() : one,
                           .depth = left.back()};
  if (!product.right.batched && !product.left.transposed) {
    // The same matrix serves all, so the batch is just more rows.
    product.rows = backend::fold(terms, rules::Op::Mul, product.batch, product.rows);
    product.batch = one;
  }
  product.result = allocate(id, known_dtype(node(id)), shape);
  block_of(id).emplace_back(product);
  return product.result;
}

backend::Product::Operand Storage::factor(NodeId product, std::size_t side, const Extents& batch) {
  const NodeId id = node(product).operands[side];
  const DType dtype = known_dtype(node(product));
  const Extents& shape = known_shape(node(id));
  const auto matrix = shape.end() - std::min<std::ptrdiff_t>(std::ssize(shape), 2);
  const bool batched = matrix != shape.begin();
  const bool ready =
      known_dtype(node(id)) == dtype && (!batched || Extents(shape.begin(), matrix) == batch);
  if (ready && swaps_last_axes(node(id))) return {materialize(node(id).operands[0]), true, batched};
  if (ready) return {materialize(id), false, batched};

  Extents stretched = batched ? batch : Extents{};
  stretched.insert(stretched.end(), matrix, shape.end());
  const Node broadcast{.op = TensorOp::BroadcastTo, .operands = {id}, .type = {.shape = stretched}};
  const auto element = [&](Fusion& fusion) {
    return fusion.cast(fusion.operand(broadcast, 0), dtype);
  };
  return {fill(product, stretched, element), false, batched};
}

}  // namespace shapesat::frontend
