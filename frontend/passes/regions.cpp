#include "frontend/passes/regions.h"

#include <algorithm>
#include <unordered_map>
#include <utility>
#include <vector>

#include "frontend/tensor/arithmetic.h"

namespace shapesat::frontend {
namespace {

using rules::Check;
using rules::Context;
using rules::Op;

bool is_region(const Step& step) {
  return std::holds_alternative<Branch>(step.action) || std::holds_alternative<Loop>(step.action);
}

class RegionSimplifier {
 public:
  RegionSimplifier(Program& program, const rules::Simplifier& simplifier)
      : program_(program),
        math_(program.terms),
        context_(
            simplifier.context(program.terms, simplifier.options().explain ? &steps_ : nullptr)) {
    count_uses();
    for (const Check& check : program.checks) {
      if (check.kind != Check::Kind::Evaluate) context_.learn(check.term);
    }
  }

  void run() && {
    simplify(program_.body, {});
    // Terms that were shared between regions may have gone different ways.
    std::vector<TermId> before;
    std::vector<TermId> after;
    for (const auto& [place, simpler] : changes_) {
      before.push_back(*place);
      after.push_back(simpler);
    }
    if (program_.terms.size(after) > program_.terms.size(before)) return;
    for (const auto& [place, simpler] : changes_) *place = simpler;
    std::ranges::move(steps_, std::back_inserter(program_.early_work.local_steps));
  }

 private:
  using Side = Slot Transfer::*;
  /// The sides of some transfers that are evaluated when a block ends.
  struct Exit {
    std::span<Transfer> transfers;
    Side side = nullptr;
  };

  void count_uses() {
    for (const Output& output : program_.outputs) ++uses_[output.value.tensor];
    for (const Probe& probe : program_.probes) ++uses_[probe.node];
    const auto count_sides = [&](const std::vector<Transfer>& transfers) {
      for (const Transfer& transfer : transfers) {
        ++uses_[transfer.first.tensor];
        ++uses_[transfer.second.tensor];
      }
    };
    for_each_step(program_.body, [&](const Step& step) {
      if (const auto* node = std::get_if<NodeId>(&step.action)) {
        for (const NodeId operand : program_.nodes[*node].operands) ++uses_[operand];
      } else if (const auto* branch = std::get_if<Branch>(&step.action)) {
        count_sides(branch->transfers);
      } else if (const auto* loop = std::get_if<Loop>(&step.action)) {
        count_sides(loop->transfers);
      }
    });
  }

  void offer(TermId& term) {
    if (term != kNoTerm && arity(program_.terms[term].op) > 0) offered_.push_back(&term);
  }

  /// A number that is used elsewhere too must stay what it is there.
  void offer_number(NodeId id) {
    if (id != kNoNode && program_.nodes[id].op == TensorOp::Scalar && uses_[id] == 1) {
      offer(program_.nodes[id].sizes[0]);
    }
  }

  void offer(const Exit& exit) {
    for (Transfer& transfer : exit.transfers) {
      offer((transfer.*exit.side).scalar);
      offer_number((transfer.*exit.side).tensor);
    }
  }

  /// Simplifies the offered terms together. Call it before the facts change.
  void flush() {
    if (offered_.empty()) return;
    std::vector<TermId> terms;
    terms.reserve(offered_.size());
    for (const TermId* place : offered_) terms.push_back(*place);
    // Outside every region, the simplifier of the whole program knows as much.
    if (context_.depth() > 0) terms = context_.minimize(terms, Context::Divisions::Kept).outputs;
    for (std::size_t i = 0; i < terms.size(); ++i) changes_.emplace_back(offered_[i], terms[i]);
    offered_.clear();
  }

  void simplify(Block& block, const Exit& exit) {
    for (Step& step : block) {
      std::visit([&](auto& action) { simplify(action); }, step.action);
    }
    offer(exit);
    flush();
  }

  void simplify_under(TermId fact, Block& block, const Exit& exit) {
    flush();
    const Context::Scope scope(context_);
    context_.learn(fact);
    simplify(block, exit);
  }

  void simplify(NodeId id) {
    for_each_argument(program_.nodes[id], [&](TermId& term) { offer(term); });
    for (const NodeId operand : program_.nodes[id].operands) offer_number(operand);
  }

  void simplify(Check& check) {
    flush();
    const bool is_stated = check.kind != Check::Kind::Evaluate;
    if (context_.is_defined(check.term) &&
        (!is_stated || context_.decide(check.term) == rules::Verdict::Holds)) {
      changes_.emplace_back(&check.term, program_.terms.boolean(true));
      return;
    }
    offer(check.term);
    flush();
    if (is_stated) context_.learn(check.term);
  }

  void simplify(Branch& branch) {
    offer(branch.condition);
    simplify_under(branch.condition, branch.when_true, {branch.transfers, &Transfer::first});
    simplify_under(math_.negate(branch.condition), branch.when_false,
                   {branch.transfers, &Transfer::second});
  }

  void simplify(Loop& loop) {
    for (TermId* term : {&loop.start, &loop.stop, &loop.step, &loop.condition}) offer(*term);
    offer({loop.transfers, &Transfer::first});
    simplify_under(loop.counter == kNoTerm ? loop.condition : range_of(loop), loop.body,
                   {loop.transfers, &Transfer::second});
  }

  /// What holds of the counter in each pass.
  TermId range_of(const Loop& loop) {
    const TermId i = loop.counter;
    const TermId rising = math_.both(math_.at_most(loop.start, i), math_.less(i, loop.stop));
    const TermId falling = math_.both(math_.at_most(i, loop.start), math_.less(loop.stop, i));
    const TermId offset = math_.mod(math_.sub(i, loop.start), loop.step);
    return math_.both(math_.choose(math_.compare(loop.step, Op::Gt, 0), rising, falling),
                      math_.compare(offset, Op::Eq, 0));
  }

  Program& program_;
  Arithmetic math_;
  rules::Derivation steps_;
  Context context_;
  std::unordered_map<NodeId, int> uses_;
  std::vector<TermId*> offered_;
  std::vector<std::pair<TermId*, TermId>> changes_;
};

}  // namespace

void simplify_regions(Program& program, const rules::Simplifier& simplifier) {
  if (simplifier.options().effort != rules::Effort::None &&
      std::ranges::any_of(program.body, is_region)) {
    RegionSimplifier(program, simplifier).run();
  }
}

}  // namespace shapesat::frontend
