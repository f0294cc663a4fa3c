#include "frontend/passes/prune.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "frontend/passes/clean_up.h"

namespace shapesat::frontend {
namespace {

std::vector<Transfer>* transfers_of(Step& step) {
  if (auto* branch = std::get_if<Branch>(&step.action)) return &branch->transfers;
  auto* loop = std::get_if<Loop>(&step.action);
  return loop == nullptr ? nullptr : &loop->transfers;
}

/// Makes the users of a node that merely equals another use that one: an alias, or the target of a
/// branch whose condition has become a literal.
class Bypass {
 public:
  explicit Bypass(Program& program) : program_(program), same_(program.nodes.size()) {
    std::iota(same_.begin(), same_.end(), 0);
  }

  void run() {
    flatten(program_.body);
    for (NodeId id = 0; id < same_.size(); ++id) {
      Node& node = program_.nodes[id];
      for (NodeId& operand : node.operands) operand = same_[operand];
      same_[id] = is_alias(program_, node) ? node.operands[0] : same_[same_[id]];
    }
    const auto redirect = [&](NodeId& id) { id = id == kNoNode ? id : same_[id]; };
    for (Probe& probe : program_.probes) redirect(probe.node);
    for (Output& output : program_.outputs) redirect(output.value.tensor);
    for_each_step(program_.body, [&](Step& step) {
      if (transfers_of(step) == nullptr) return;
      for (Transfer& transfer : *transfers_of(step)) {
        redirect(transfer.first.tensor);
        redirect(transfer.second.tensor);
      }
    });
  }

 private:
  /// A Python number has no step at which its probes could be set.
  [[nodiscard]] bool can_stand_in(const Slot& slot) const {
    if (slot.tensor == kNoNode) return false;
    const TensorOp op = program_.nodes[slot.tensor].op;
    return op != TensorOp::Scalar && op != TensorOp::Real;
  }

  void flatten(Block& block) {
    Block kept;
    for (Step& step : block) {
      if (auto* loop = std::get_if<Loop>(&step.action)) flatten(loop->body);
      auto* branch = std::get_if<Branch>(&step.action);
      if (branch == nullptr || !splice(*branch, kept)) kept.push_back(std::move(step));
    }
    block = std::move(kept);
  }

  bool splice(Branch& branch, Block& into) {
    flatten(branch.when_true);
    flatten(branch.when_false);
    const rules::Term& condition = program_.terms[branch.condition];
    const auto side = condition.value != 0 ? &Transfer::first : &Transfer::second;
    const auto stands_in = [&](const Slot& slot) { return can_stand_in(slot); };
    if (condition.op != rules::Op::Bool ||
        !std::ranges::all_of(branch.transfers, stands_in, side)) {
      return false;
    }
    for (const Transfer& transfer : branch.transfers) {
      same_[transfer.target.tensor] = (transfer.*side).tensor;
    }
    std::ranges::move(condition.value != 0 ? branch.when_true : branch.when_false,
                      std::back_inserter(into));
    return true;
  }

  Program& program_;
  std::vector<NodeId> same_;
};

class Liveness {
 public:
  Liveness(Program& program, bool keep_named)
      : program_(program),
        keep_named_(keep_named),
        live_nodes_(program.nodes.size()),
        live_terms_(program.terms.count()),
        origins_(program.nodes.size()) {
    for (const Probe& probe : program.probes) probed_.emplace(probe.variable, probe.node);
    for (const Output& output : program.outputs) pending_.push_back(output.value);
    for (const rules::Check& check : program.checks) need(check.term);
    survey(program.body, nullptr);
    for (const Step* step : roots_) need(step);
    while (!pending_.empty()) {
      const Slot slot = pending_.back();
      pending_.pop_back();
      if (slot.scalar != kNoTerm) visit_term(slot.scalar);
      if (slot.tensor != kNoNode) visit_node(slot.tensor);
    }
  }

  void sweep() {
    sweep(program_.body);
    std::erase_if(program_.probes, [&](const Probe& probe) {
      return !live_terms_[probe.variable] && program_.nodes[probe.node].op != TensorOp::Input;
    });
  }

 private:
  /// The step that gives a node or a variable its value, and the transfer if it takes one.
  struct Origin {
    const Step* step = nullptr;
    const Transfer* transfer = nullptr;
  };

  void survey(Block& block, const Step* parent) {
    for (Step& step : block) {
      parents_.emplace(&step, parent);
      if (const auto* node = std::get_if<NodeId>(&step.action)) {
        origins_[*node] = {&step};
        const Node& found = program_.nodes[*node];
        if (found.may_fail || (keep_named_ && !found.name.empty())) roots_.push_back(&step);
      } else if (const auto* check = std::get_if<rules::Check>(&step.action)) {
        const rules::Term& term = program_.terms[check->term];
        if (term.op != rules::Op::Bool || term.value == 0) roots_.push_back(&step);
      } else if (auto* branch = std::get_if<Branch>(&step.action)) {
        survey(branch->when_true, &step);
        survey(branch->when_false, &step);
      } else {
        if (std::get<Loop>(step.action).may_not_end) roots_.push_back(&step);
        survey(std::get<Loop>(step.action).body, &step);
      }
      if (transfers_of(step) == nullptr) continue;
      for (const Transfer& transfer : *transfers_of(step)) {
        const Slot& target = transfer.target;
        (target.tensor != kNoNode ? origins_[target.tensor] : variables_[target.scalar]) = {
            &step, &transfer};
      }
    }
  }

  void need(TermId term) { pending_.push_back({term}); }

  void need(const Step* step) {
    for (; step != nullptr && live_steps_.insert(step).second; step = parents_.at(step)) {
      if (const auto* node = std::get_if<NodeId>(&step->action)) {
        pending_.push_back({.tensor = *node});
      } else if (const auto* check = std::get_if<rules::Check>(&step->action)) {
        need(check->term);
      } else if (const auto* branch = std::get_if<Branch>(&step->action)) {
        need(branch->condition);
      } else {
        const Loop& loop = std::get<Loop>(step->action);
        for (const TermId term : {loop.start, loop.stop, loop.step, loop.condition}) need(term);
      }
    }
  }

  void need(const Origin& origin) {
    need(origin.step);
    if (origin.transfer == nullptr) return;
    pending_.push_back(origin.transfer->first);
    pending_.push_back(origin.transfer->second);
  }

  void visit_term(TermId id) {
    if (live_terms_[id]) return;
    live_terms_[id] = true;
    for (const TermId operand : program_.terms[id].operands()) need(operand);
    if (const auto probe = probed_.find(id); probe != probed_.end()) {
      pending_.push_back({.tensor = probe->second});
    }
    if (const auto origin = variables_.find(id); origin != variables_.end()) need(origin->second);
  }

  void visit_node(NodeId id) {
    if (live_nodes_[id]) return;
    live_nodes_[id] = true;
    const Node& node = program_.nodes[id];
    need(origins_[id]);
    for (const NodeId operand : node.operands) pending_.push_back({.tensor = operand});
    for_each_argument(node, [&](TermId term) { need(term); });
    for (const TermId extent : node.type.shape.value_or(Extents{})) need(extent);
  }

  void sweep(Block& block) {
    Block kept;
    for (Step& step : block) {
      if (!live_steps_.contains(&step)) continue;
      if (auto* branch = std::get_if<Branch>(&step.action)) {
        sweep(branch->when_true);
        sweep(branch->when_false);
      } else if (auto* loop = std::get_if<Loop>(&step.action)) {
        sweep(loop->body);
      }
      if (std::vector<Transfer>* transfers = transfers_of(step)) {
        std::erase_if(*transfers, [&](const Transfer& transfer) {
          const Slot& target = transfer.target;
          return !(target.tensor != kNoNode ? live_nodes_[target.tensor]
                                            : live_terms_[target.scalar]);
        });
      }
      kept.push_back(std::move(step));
    }
    block = std::move(kept);
  }

  Program& program_;
  bool keep_named_;
  std::vector<bool> live_nodes_;
  std::vector<bool> live_terms_;
  std::unordered_set<const Step*> live_steps_;
  std::vector<Origin> origins_;
  std::unordered_map<TermId, Origin> variables_;
  std::unordered_map<TermId, NodeId> probed_;
  std::unordered_map<const Step*, const Step*> parents_;
  std::vector<const Step*> roots_;
  std::vector<Slot> pending_;
};

}  // namespace

void prune(Program& program, bool keep_named) {
  if (program.body.empty()) return;
  if (!keep_named) Bypass(program).run();
  Liveness(program, keep_named).sweep();
}

}  // namespace shapesat::frontend
