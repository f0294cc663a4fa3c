// Adds typed nodes to a program through the operator table, and answers questions about them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "frontend/read/memory.h"
#include "frontend/read/scope.h"
#include "frontend/tensor/program.h"
#include "frontend/tensor/shape_rules.h"

namespace shapesat::frontend {

/// The program fails whenever it gets here. In a branch or a loop that only rules out the branch.
class CertainFailure : public rules::Error {
 public:
  using Error::Error;
};

class Builder : public Sizes {
 public:
  /// The first three must outlive the builder. `pytorch_spelling` says, if it is not empty, why
  /// only PyTorch can run the text.
  Builder(Program& program, const rules::Simplifier& simplifier, const rules::RuleSet& definitions,
          std::string pytorch_spelling);

  [[nodiscard]] Program& program() const override { return program_; }
  [[nodiscard]] Scope& scope() { return scope_; }
  [[nodiscard]] const rules::RuleSet& rules() const { return rules_; }
  [[nodiscard]] AliasSets& aliases() { return aliases_; }
  [[nodiscard]] bool is_pytorch() const { return !pytorch_spelling_.empty(); }
  /// The reference lasts until the next node is added.
  [[nodiscard]] Node& operator[](NodeId id) const { return program_.nodes[id]; }

  /// Checks and new nodes are put down to this place, and to the operator `name`.
  void blame(rules::Place place, std::string_view name = {});
  /// Adds its operand, for the checks that come before its node.
  void blame_operand(NodeId id) { operands_ = {id}; }
  [[nodiscard]] const rules::Place& place() const { return place_; }

  /// Adds a warning at that place, unless it is there already or there are too many to read.
  void warn(const rules::Place& place, std::string_view message);
  /// A copy of `text` that lasts as long as the builder.
  std::string_view keep(std::string text) { return *texts_.insert(std::move(text)).first; }

  /// Raises the limit on the work of reading, in steps.
  void allow(std::size_t steps) { allowed_ += steps; }
  /// Counts a step for each expression read, and for each item of a tuple that is made or looked
  /// at. Terms and nodes count by themselves. Throws `rules::Error` beyond the limit.
  void spend(std::size_t steps, const std::shared_ptr<const rules::Source>& source,
             std::size_t offset);
  void spend(std::size_t steps) { spend(steps, place_.source, place_.offset); }

  /// Infers the node's type, makes its checks, and emits its step. If it does nothing, the result
  /// may be its operand.
  NodeId build(Node node);
  /// Adds an `Input` or a `Joined` node. Its unknown extents get variables.
  NodeId add_target(TensorOp op, TensorType type, std::string name);
  NodeId add_scalar(TermId value, bool is_numpys = false);
  NodeId add_real(double value);
  /// In a text that only PyTorch can run, refuses `op` where PyTorch's dtype is not `found`.
  void check_promotion(TensorOp op, std::span<const NodeId> operands, DType found);
  [[nodiscard]] Moment moment_of(NodeId id) const { return moments_[id]; }

  /// Any property, folded where it is known. An axis must exist, which is checked.
  TermId property(NodeId id, Probe::Kind kind, std::int64_t argument = 0);
  /// The same as the program asks for it: not folded at `Effort::None`, nor if it `opts_out`.
  TermId query(NodeId id, Probe::Kind kind, std::int64_t argument = 0, bool opts_out = false);
  /// The same tensor, with the rank and dtype that the facts here have settled.
  NodeId narrow(NodeId id);
  /// The value of `term`, if it can have only one.
  std::optional<std::int64_t> constant(TermId term);

  bool holds(TermId claim) override { return scope_.holds(claim); }
  TermId simplify(TermId term) override { return scope_.simplify(term); }
  void require(TermId claim, const Problem& problem) override;
  [[noreturn]] void refuse(const Problem& problem) override;
  TermId call(std::string_view name, std::initializer_list<TermId> arguments) override;

 private:
  /// A shape of unknown rank: some extents at one end, and the other axes of an earlier tensor.
  struct OpenShape {
    NodeId source = kNoNode;
    /// How many of the source's axes at that end are not part of it.
    std::size_t skipped = 0;
    Extents known{};
    bool at_end = false;
  };

  void infer_element(Node& node);
  void check_numbers(Node& node);
  std::optional<OpenShape> infer_open_shape(Node& node);
  std::optional<OpenShape> index_open_shape(Node& node);
  NodeId push(Node node, Moment moment);

  [[nodiscard]] OpenShape open_shape(NodeId id) const;
  OpenShape open_shape(NodeId id, std::size_t count, bool at_end);
  Input& input_of(NodeId id);
  void require_rank(NodeId id, std::size_t least);
  TermId extent(NodeId id, std::int64_t axis);
  TermId variable_for(Probe probe);
  [[nodiscard]] std::string describe(const Problem& problem) const;

  Program& program_;
  const rules::RuleSet& rules_;
  std::string pytorch_spelling_;
  Scope scope_;
  AliasSets aliases_;
  rules::Place place_;
  std::string subject_;
  std::vector<NodeId> operands_;
  /// By node.
  std::vector<Moment> moments_;
  std::unordered_map<NodeId, OpenShape> open_shapes_;
  /// The variable of each probe. The last key is 1 if it was not folded, and 2 if it opted out.
  std::map<std::tuple<NodeId, Probe::Kind, std::int64_t, int>, TermId> probes_;
  /// By variable: what it would have been folded to.
  std::vector<TermId> unfolded_;
  /// By node: where it is among the program's inputs, for the first `inputs_indexed_` of those.
  std::unordered_map<NodeId, std::size_t> input_positions_;
  std::size_t inputs_indexed_ = 0;
  std::unordered_set<std::string> texts_;
  std::size_t spent_ = 0;
  std::size_t allowed_ = 0;
};

}  // namespace shapesat::frontend
