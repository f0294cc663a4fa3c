#include "frontend/lower/lower.h"

#include <algorithm>
#include <functional>
#include <set>
#include <unordered_map>
#include <utility>

#include "frontend/lower/fusion.h"

namespace shapesat::frontend {
namespace {

using backend::BufferId;
using backend::Expr;
using backend::Operation;
using backend::ValueId;

/// The operations that one kernel may fuse, where a load counts as several. This bounds the time
/// to compile it, and keeps its parameters within CUDA's 4 KiB.
constexpr std::size_t kMaxFused = 160;
constexpr std::size_t kLoadWeight = 5;
/// A concatenation of more operands is made in several passes.
constexpr std::size_t kMaxReads = 24;

/// Stands for the operations that fusing a node would add to a kernel. An operation that is reached
/// twice at the same index counts once.
using Footprint = std::set<std::uint64_t>;

std::uint64_t mix(std::uint64_t a, std::uint64_t b) {
  const std::uint64_t product = (a ^ (a >> 29U)) * 0x9e3779b97f4a7c15;
  return (product ^ (product >> 32U)) + b;
}

/// Nothing is computed at a node's own step. A kernel is made when a buffer is needed, and it goes
/// into the block that the node belongs to, so that it runs once for all the blocks within.
class Lowering final : Storage {
 public:
  Lowering(const Program& program, std::optional<int> gpu) : program_(&program), gpu_(gpu) {
    module_.terms = program.terms;
    for (const Probe& probe : program.probes) probes_.emplace(probe.node, probe);
  }

  backend::Module run() {
    blocks_.emplace_back();
    for (const Input& input : program_->inputs) declare(input);
    for (const Input& input : program_->inputs) measure(input.value.tensor);
    for (const backend::Require& check : lower_checks(module_, *program_)) emit(check);
    for (const Step& step : program_->body) lower(step);
    for (const Output& output : program_->outputs) module_.outputs.push_back(lower(output));
    module_.steps = std::move(blocks_.front());
    return std::move(module_);
  }

 private:
  [[nodiscard]] const Node& node(NodeId id) const { return program_->nodes[id]; }
  Expr expr(TermId id) { return {module_.terms, id}; }
  void emit(backend::Step step) { blocks_.back().push_back(std::move(step)); }

  /// The block for a node's kernel. A Python number has no step, and is made where it is needed.
  backend::Block& block_of(NodeId id) {
    const auto found = depths_.find(id);
    return found == depths_.end() ? blocks_.back() : blocks_[found->second];
  }

  void declare(const Input& input) {
    if (input.value.tensor == kNoNode) {
      module_.parameters.push_back({input.name, input.value.scalar});
      return;
    }
    const NodeId id = input.value.tensor;
    depths_[id] = 0;
    if (const TensorType& type = node(id).type; type.element && type.shape) {
      buffers_[id] = module_.add_buffer(type.element->dtype);
      module_.inputs.push_back({input.name, buffers_[id], type.shape->size()});
    }
    for (const Probe& probe : probes_of(id)) {
      if (!is_given(probe)) continue;
      module_.parameters.push_back(
          {module_.terms.variable_of(probe.variable).name, probe.variable});
    }
  }

  // Probes.

  [[nodiscard]] std::vector<Probe> probes_of(NodeId id) const {
    std::vector<Probe> found;
    for (auto [at, end] = probes_.equal_range(id); at != end; ++at) found.push_back(at->second);
    return found;
  }

  /// Whether its value comes from outside: from the caller, or with a transfer.
  [[nodiscard]] bool is_given(const Probe& probe) const {
    const TensorOp op = node(probe.node).op;
    return probe.known == kNoTerm && probe.kind < Probe::Kind::OnGpu &&
           (op == TensorOp::Input || op == TensorOp::Joined);
  }

  /// What `probe` would say of `tensor`.
  TermId value_of(const Probe& probe, const Node& tensor) {
    rules::Terms& terms = module_.terms;
    if (probe.kind == Probe::Kind::OnGpu)
      return terms.boolean(gpu_ && (probe.argument < 0 || probe.argument == gpu_));
    const DType dtype = dtype_of(tensor);
    const Extents& shape = shape_of(tensor);
    if (probe.kind == Probe::Kind::HasDType)
      return terms.boolean(static_cast<DType>(probe.argument) == dtype);
    if (probe.kind == Probe::Kind::Rank) return terms.integer(std::ssize(shape));
    if (probe.kind == Probe::Kind::Size) return backend::product(terms, shape).id();
    const std::int64_t axis = probe.argument + (probe.argument < 0 ? std::ssize(shape) : 0);
    return axis >= 0 && axis < std::ssize(shape) ? shape[static_cast<std::size_t>(axis)]
                                                 : terms.integer(0);
  }

  /// Sets the variables that describe a tensor which has just got its value.
  void measure(NodeId id) {
    for (const Probe& probe : probes_of(id)) {
      if (is_given(probe)) continue;
      if (probe.kind == Probe::Kind::Item) {
        emit(backend::Read{probe.variable, convert(id, DType::I64)});
        continue;
      }
      const TermId value = probe.known != kNoTerm ? probe.known : value_of(probe, node(id));
      if (value == probe.variable)
        throw NotCompilable(node(id).place,
                            "the shape of this tensor is not known until it is computed");
      emit(backend::Assign{.variables = {{probe.variable, value}}});
    }
  }

  // Steps.

  void lower(const Step& step) {
    if (const auto* id = std::get_if<NodeId>(&step.action)) {
      define(*id);
    } else if (const auto* check = std::get_if<rules::Check>(&step.action)) {
      emit(lower_check(module_, *check));
    } else if (const auto* branch = std::get_if<Branch>(&step.action)) {
      lower(*branch);
    } else {
      lower(std::get<Loop>(step.action));
    }
  }

  backend::Block nested(const Block& steps, const std::function<void()>& finish) {
    blocks_.emplace_back();
    for (const Step& step : steps) lower(step);
    finish();
    backend::Block block = std::move(blocks_.back());
    blocks_.pop_back();
    return block;
  }

  void lower(const Branch& branch) {
    join(branch.transfers);
    backend::Branch lowered{module_.terms.as_condition(branch.condition)};
    lowered.then =
        nested(branch.when_true, [&] { transfer(branch.transfers, &Transfer::first, {}); });
    lowered.otherwise =
        nested(branch.when_false, [&] { transfer(branch.transfers, &Transfer::second, {}); });
    emit(std::move(lowered));
  }

  void lower(const Loop& loop) {
    join(loop.transfers);
    backend::Assign start;
    backend::Assign advance;
    backend::While lowered;
    if (loop.counter == kNoTerm) {
      lowered.condition = module_.terms.as_condition(loop.condition);
    } else {
      const Expr counter = expr(loop.counter);
      start.variables = {{loop.counter, loop.start}};
      advance.variables = {{loop.counter, (counter + expr(loop.step)).id()}};
      lowered.condition =
          (expr(loop.step) > 0).choose(counter<expr(loop.stop), counter> expr(loop.stop)).id();
    }
    transfer(loop.transfers, &Transfer::first, std::move(start));
    lowered.body =
        nested(loop.body, [&] { transfer(loop.transfers, &Transfer::second, std::move(advance)); });
    emit(std::move(lowered));
  }

  void join(const std::vector<Transfer>& transfers) {
    for (const Transfer& transfer : transfers) {
      const NodeId id = transfer.target.tensor;
      if (id == kNoNode) continue;
      buffers_[id] = module_.add_buffer(dtype_of(node(id)));
      depths_[id] = blocks_.size() - 1;
    }
  }

  void transfer(const std::vector<Transfer>& transfers, Slot Transfer::* side,
                backend::Assign assign) {
    for (const Transfer& transfer : transfers) {
      const Slot& from = transfer.*side;
      if (transfer.target.tensor == kNoNode) {
        assign.variables.emplace_back(transfer.target.scalar, from.scalar);
        continue;
      }
      assign.buffers.emplace_back(buffers_.at(transfer.target.tensor), materialize(from.tensor));
      for (const Probe& probe : probes_of(transfer.target.tensor)) {
        if (is_given(probe))
          assign.variables.emplace_back(probe.variable, value_of(probe, node(from.tensor)));
      }
    }
    emit(std::move(assign));
    for (const Transfer& transfer : transfers) measure(transfer.target.tensor);
  }

  backend::Output lower(const Output& output) {
    if (!output.text.empty())
      throw NotCompilable(program_->returns_at, "an output is neither a number nor a tensor");
    const NodeId id = output.value.tensor;
    if (id == kNoNode) return {.scalar = output.value.scalar};
    BufferId buffer = materialize(id);
    if (unclaimed_.erase(buffer) == 0) {
      buffer = convert(id, dtype_of(node(id)));
      unclaimed_.erase(buffer);
    }
    return {buffer, shape_of(node(id))};
  }

  void define(NodeId id) {
    const Node& self = node(id);
    depths_[id] = blocks_.size() - 1;
    if (self.op == TensorOp::Take) {
      if (self.may_fail) check_indices(self);
    } else if (self.op == TensorOp::Pow) {
      check_exponents(id);
    } else if (self.may_fail) {
      throw NotCompilable(
          self.place, "whether this is valid depends on types that are not known until it runs");
    }
    limit_footprint(id);
    measure(id);
  }

  // Checks on data.

  void emit_check(Fusion& fusion, ValueId wrong, backend::Failure failure, Expr needed) {
    const TermId code = module_.terms.integer(module_.add_failure(std::move(failure)));
    const ValueId failed = fusion.apply(
        Operation::Select, {wrong, fusion.number(code), fusion.number(needed.with(0).id())});
    fusion.kernel().failure = fusion.cast(failed, DType::I32);
    emit(backend::Branch{needed.id(), {std::move(fusion.kernel())}});
  }

  void check_indices(const Node& take) {
    const Node& indices = node(take.operands[1]);
    static_cast<void>(dtype_of(take));
    const Extents& table = shape_of(node(take.operands[0]));
    const std::size_t axis = axes_of(take, table.size())[0];
    const Expr extent = expr(table[axis]);
    const backend::Failure failure{"take: an index is out of range for its axis", take.place};
    // The gather clamps its indices, which needs somewhere to clamp them to.
    const Expr readable = extent > 0 || backend::product(module_.terms, shape_of(take)).equals(0);
    emit(backend::Require{readable.id(), module_.add_failure(failure)});

    Fusion fusion(*program_, module_.terms, *this, shape_of(indices));
    const ValueId index = fusion.cast(fusion.element(take.operands[1], fusion.point()), DType::I64);
    const ValueId below = fusion.apply(Operation::Lt, {index, fusion.number((-extent).id())});
    const ValueId above = fusion.apply(Operation::Ge, {index, fusion.number(extent.id())});
    // NumPy looks at no index if the axes before this one hold nothing.
    emit_check(fusion, fusion.apply(Operation::Or, {below, above}), failure,
               backend::product(module_.terms, std::span(table).first(axis)) > 0);
  }

  void check_exponents(NodeId id) {
    const Node& power = node(id);
    const Node& exponent = node(power.operands[1]);
    if (dtype_of(power) != DType::I32 && dtype_of(power) != DType::I64) return;
    if (exponent.op == TensorOp::Scalar && expr(exponent.sizes[0]).literal().value_or(-1) >= 0)
      return;
    Fusion fusion(*program_, module_.terms, *this, shape_of(power));
    const ValueId given = fusion.cast(fusion.operand(power, 1), DType::I64);
    const ValueId negative =
        fusion.apply(Operation::Lt, {given, fusion.number(module_.terms.integer(0))});
    emit_check(fusion, negative, {"an integer cannot be raised to a negative power", power.place},
               expr(module_.terms.boolean(true)));
  }

  // Buffers.

  Footprint footprint(NodeId id) const {
    const auto found = footprints_.find(id);
    if (found != footprints_.end() && !buffers_.contains(before_reshapes(*program_, id)))
      return found->second;
    const bool is_number = node(id).op == TensorOp::Scalar || node(id).op == TensorOp::Real;
    Footprint leaf;
    for (std::size_t k = 0; k < (is_number ? 1 : kLoadWeight); ++k) leaf.insert(mix(id, k + 1));
    return leaf;
  }

  /// Stores the node's largest operands until the rest fits one kernel.
  void limit_footprint(NodeId id) {
    const Node& self = node(id);
    if (self.op == TensorOp::MatMul || self.operands.size() > kMaxReads) return;
    std::vector<NodeId> operands = self.operands;
    std::ranges::stable_sort(operands, {},
                             [this](NodeId operand) { return footprint(operand).size(); });
    for (;; operands.pop_back()) {
      Footprint& all = footprints_[id] = {mix(id, 0)};
      for (std::size_t k = 0; k < self.operands.size(); ++k) {
        const bool same_index = operator_of(self.op).pattern == Pattern::Elementwise &&
                                node(self.operands[k]).type.shape == self.type.shape;
        for (const std::uint64_t item : footprint(self.operands[k]))
          all.insert(same_index ? item : mix(mix(item, id), k));
      }
      if (all.size() <= kMaxFused || operands.empty()) return;
      materialize(operands.back());
    }
  }

  std::optional<BufferId> stored(NodeId id) override {
    const Node& self = node(id);
    const bool is_table = self.op == TensorOp::Constant && self.constant->size() > 1;
    if (buffers_.contains(id) || is_table || self.op == TensorOp::MatMul ||
        self.operands.size() > kMaxReads)
      return materialize(id);
    return std::nullopt;
  }

  BufferId totals(NodeId id) override {
    if (!totals_.contains(id)) {
      static_cast<void>(dtype_of(node(node(id).operands[0])));
      const BufferId buffer = fill(id, [&](Fusion& fusion) { return fusion.total(id); });
      totals_.emplace(id, buffer);
    }
    return totals_.at(id);
  }

  BufferId materialize(NodeId reshaped) {
    static_cast<void>(dtype_of(node(reshaped)));
    const NodeId id = before_reshapes(*program_, reshaped);
    if (const auto found = buffers_.find(id); found != buffers_.end()) return found->second;
    const BufferId buffer = compute(id);
    if (depths_.contains(id)) buffers_.emplace(id, buffer);
    return buffer;
  }

  BufferId compute(NodeId id) {
    const Node& self = node(id);
    const DType dtype = dtype_of(self);
    if (self.op == TensorOp::Constant) {
      const BufferId buffer = module_.add_buffer(dtype);
      block_of(id).emplace_back(backend::Upload{buffer, *self.constant});
      return buffer;
    }
    if (self.op == TensorOp::MatMul) return multiply(id);
    if (self.operands.size() > kMaxReads) return compute_in_passes(id);
    const bool is_total = operator_of(self.op).pattern == Pattern::Reduce &&
                          self.op != TensorOp::Mean && total_dtype(self) == dtype;
    return is_total ? totals(id) : convert(id, dtype);
  }

  /// A new buffer with the node's elements.
  BufferId convert(NodeId id, DType dtype) {
    static_cast<void>(dtype_of(node(id)));
    return fill(
        id, [&](Fusion& fusion) { return fusion.cast(fusion.element(id, fusion.point()), dtype); });
  }

  BufferId fill(NodeId id, const std::function<ValueId(Fusion&)>& element) {
    return fill(id, shape_of(node(id)), element);
  }

  BufferId fill(NodeId owner, const Extents& shape,
                const std::function<ValueId(Fusion&)>& element) {
    Fusion fusion(*program_, module_.terms, *this, shape);
    const ValueId value = element(fusion);
    const BufferId buffer = allocate(owner, fusion.kernel().values[value].dtype, shape);
    fusion.kernel().stores = {{buffer, value}};
    block_of(owner).emplace_back(std::move(fusion.kernel()));
    return buffer;
  }

  BufferId allocate(NodeId owner, DType dtype, const Extents& shape) {
    const BufferId buffer = module_.add_buffer(dtype);
    block_of(owner).emplace_back(backend::Allocate{buffer, shape});
    unclaimed_.insert(buffer);
    return buffer;
  }

  BufferId compute_in_passes(NodeId id) {
    const std::vector<NodeId>& operands = node(id).operands;
    for (const NodeId operand : operands) {
      if (footprint(operand).size() > kMaxFused / kMaxReads + 1) materialize(operand);
    }
    std::optional<BufferId> rest;
    for (std::size_t last = operands.size();; last -= kMaxReads) {
      const std::size_t first = last - std::min(last, kMaxReads);
      rest =
          fill(id, [&](Fusion& fusion) { return fusion.partial_element(id, first, last, rest); });
      if (first == 0) return *rest;
    }
  }

  // Matrix products.

  BufferId multiply(NodeId id) {
    const Node& self = node(id);
    for (const NodeId operand : self.operands) static_cast<void>(dtype_of(node(operand)));
    const Extents& left = shape_of(node(self.operands[0]));
    const Extents& right = shape_of(node(self.operands[1]));
    const Extents& shape = shape_of(self);
    const Extents batch(shape.begin(),
                        shape.end() - (left.size() > 1 ? 1 : 0) - (right.size() > 1 ? 1 : 0));
    const TermId one = module_.terms.integer(1);
    backend::Product product{.left = factor(id, 0, batch),
                             .right = factor(id, 1, batch),
                             .batch = backend::product(module_.terms, batch).id(),
                             .rows = left.size() > 1 ? left[left.size() - 2] : one,
                             .columns = right.size() > 1 ? right.back() : one,
                             .depth = left.back()};
    if (!product.right.batched && !product.left.transposed) {
      // The same matrix serves all, so the batch is just more rows.
      product.rows = (expr(product.batch) * expr(product.rows)).id();
      product.batch = one;
    }
    product.result = allocate(id, dtype_of(self), shape);
    block_of(id).emplace_back(product);
    return product.result;
  }

  backend::Product::Operand factor(NodeId product, std::size_t side, const Extents& batch) {
    const NodeId id = node(product).operands[side];
    const DType dtype = dtype_of(node(product));
    const Extents& shape = shape_of(node(id));
    const auto matrix = shape.end() - std::min<std::ptrdiff_t>(std::ssize(shape), 2);
    const bool batched = matrix != shape.begin();
    const bool ready =
        dtype_of(node(id)) == dtype && (!batched || Extents(shape.begin(), matrix) == batch);
    if (ready && swaps_last_axes(node(id)))
      return {materialize(node(id).operands[0]), true, batched};
    if (ready) return {materialize(id), false, batched};

    Extents stretched = batched ? batch : Extents{};
    stretched.insert(stretched.end(), matrix, shape.end());
    const Node broadcast{
        .op = TensorOp::BroadcastTo, .operands = {id}, .type = {.shape = stretched}};
    return {fill(product, stretched,
                 [&](Fusion& fusion) { return fusion.cast(fusion.operand(broadcast, 0), dtype); }),
            false, batched};
  }

  static bool swaps_last_axes(const Node& self) {
    const std::size_t rank = shape_of(self).size();
    if (self.op != TensorOp::Transpose || rank < 2) return false;
    if (!self.axes) return rank == 2;
    std::vector<std::size_t> axes = axes_of(self, rank);
    std::swap(axes[rank - 2], axes[rank - 1]);
    return std::ranges::is_sorted(axes);
  }

  const Program* program_;
  std::optional<int> gpu_;
  backend::Module module_;
  /// The open blocks, outermost first, and the one that each node belongs to.
  std::vector<backend::Block> blocks_;
  std::unordered_map<NodeId, std::size_t> depths_;
  std::multimap<NodeId, Probe> probes_;
  std::unordered_map<NodeId, BufferId> buffers_;
  std::unordered_map<NodeId, BufferId> totals_;
  std::unordered_map<NodeId, Footprint> footprints_;
  /// What was allocated and is no output yet.
  std::set<BufferId> unclaimed_;
};

}  // namespace

backend::Module lower(const Program& program, std::optional<int> gpu) {
  return Lowering(program, gpu).run();
}

backend::Require lower_check(backend::Module& module, const rules::Check& check) {
  using Kind = rules::Check::Kind;
  std::string message = check.message;
  if (message.empty())
    message = check.kind == Kind::Assume ? "this assumption is false" : "this check failed";
  const TermId condition = check.kind == Kind::Evaluate
                               ? module.terms.apply(rules::Op::Eq, check.term, check.term)
                               : module.terms.as_condition(check.term);
  return {condition, module.add_failure({std::move(message), check.place})};
}

std::vector<backend::Require> lower_checks(backend::Module& module, const Program& program) {
  std::vector<backend::Require> checks;
  for (const bool assumed : {true, false}) {
    for (const rules::Check& check : program.checks) {
      if ((check.kind == rules::Check::Kind::Assume) == assumed)
        checks.push_back(lower_check(module, check));
    }
  }
  return checks;
}

}  // namespace shapesat::frontend
