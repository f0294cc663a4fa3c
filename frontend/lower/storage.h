// Decides which tensors get buffers, and makes the steps that fill them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "backend/module.h"
#include "frontend/lower/fusion.h"
#include "frontend/tensor/program.h"

namespace shapesat::frontend {

/// Nothing is computed at a node's own step. A kernel is made when a buffer is needed, and it goes
/// into the block that the node belongs to, so that it runs once for all the blocks within.
class Storage final : public Buffers {
 public:
  /// Both must outlive this.
  Storage(const Program& program, backend::Module& module) : program_(&program), module_(&module) {}

  /// Steps go to the block that was opened last.
  void open_block() { blocks_.emplace_back(); }
  void emit(backend::Step step) { blocks_.back().push_back(std::move(step)); }
  [[nodiscard]] backend::Block close_block();

  /// The step of `id` has been reached.
  void define(NodeId id);
  /// A buffer for a node that gets its value from outside: an input, or the target of a transfer.
  backend::BufferId receive(NodeId id, std::vector<TermId> strides = {});

  /// The buffer with a node's elements in row-major order. Other nodes may share it.
  backend::BufferId materialize(NodeId id);
  [[nodiscard]] std::optional<backend::BufferId> stored(NodeId id) override;
  [[nodiscard]] const StridedBuffer* strided(NodeId id) const override;
  [[nodiscard]] backend::BufferId totals(NodeId id) override;
  /// A new buffer with the node's elements.
  [[nodiscard]] backend::BufferId convert(NodeId id, DType dtype);
  /// A buffer for an output: allocated by the steps, and given to no other output.
  [[nodiscard]] backend::BufferId claim(NodeId id);

 private:
  /// Stands for the operations that fusing a node would add to a kernel. An operation that is
  /// reached twice at the same index counts once.
  using Footprint = std::set<std::uint64_t>;
  using Element = std::function<backend::ValueId(Fusion&)>;

  [[nodiscard]] const Node& node(NodeId id) const { return program_->nodes[id]; }
  backend::Block& block_of(NodeId id);
  [[nodiscard]] Footprint footprint(NodeId id) const;
  void limit_footprint(NodeId id);
  backend::BufferId compute(NodeId id);
  backend::BufferId fill(NodeId owner, const Extents& shape, const Element& element);
  backend::BufferId allocate(NodeId owner, DType dtype, const Extents& shape);
  backend::BufferId multiply(NodeId id);
  backend::Product::Operand factor(NodeId product, std::size_t side, const Extents& batch);

  const Program* program_;
  backend::Module* module_;
  /// The open blocks, outermost first, and the one that each node belongs to.
  std::vector<backend::Block> blocks_;
  std::unordered_map<NodeId, std::size_t> depths_;
  std::unordered_map<NodeId, backend::BufferId> buffers_;
  std::unordered_map<NodeId, backend::BufferId> totals_;
  std::unordered_map<NodeId, StridedBuffer> strided_;
  std::unordered_map<NodeId, Footprint> footprints_;
  /// What was allocated and is no output yet.
  std::set<backend::BufferId> unclaimed_;
};

}  // namespace shapesat::frontend
