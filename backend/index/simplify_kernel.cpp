#include "backend/index/simplify_kernel.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "backend/index/hoist.h"
#include "backend/index/index_space.h"

namespace shapesat::backend {
namespace {

/// A split can uncover another, once the terms have been simplified again.
constexpr int kMaxRounds = 3;
constexpr std::size_t kMaxLoops = 16;

class KernelSimplifier {
 public:
  KernelSimplifier(Terms& terms, rules::Simplifier& simplifier, std::span<const TermId> facts,
                   Kernel kernel)
      : terms_(&terms), simplifier_(&simplifier), facts_(facts), kernel_(std::move(kernel)) {}

  std::optional<Kernel> run() {
    for_each_nest([this](std::vector<Loop>& loops) { drop_unit_loops(loops); });
    split_loops();
    for (int round = 1;; ++round) {
      if (!simplify_terms()) return std::nullopt;
      if (round == kMaxRounds || !split_loops()) break;
    }
    for_each_nest([this](std::vector<Loop>& loops) { merge_loops(loops); });
    if (flatten_reductions() && !simplify_terms()) return std::nullopt;
    hoist_invariants(space(), simplifier_->rules(), kernel_);
    return std::move(kernel_);
  }

 private:
  IndexSpace& space() {
    if (!space_) space_.emplace(*terms_, *simplifier_, facts_, kernel_);
    return *space_;
  }

  void loops_changed(Substitution substitution) {
    kernel_.map_terms(std::move(substitution));
    space_.reset();
  }

  void for_each_nest(const std::function<void(std::vector<Loop>&)>& visit) {
    visit(kernel_.loops);
    for (const ValueId id : kernel_.find_all(Operation::Reduce)) visit(kernel_.values[id].loops);
  }

  void drop_unit_loops(std::vector<Loop>& loops) {
    Substitution substitution(*terms_);
    const auto is_unit = [this](const Loop& loop) { return Expr(*terms_, loop.extent).is(1); };
    for (const Loop& loop : loops) {
      if (is_unit(loop)) substitution.replace(loop.index, terms_->integer(0));
    }
    if (std::erase_if(loops, is_unit) > 0) loops_changed(std::move(substitution));
  }

  bool split_loops() {
    bool any = false;
    while (kernel_.loops.size() < kMaxLoops && split_one_loop()) any = true;
    return any;
  }

  /// Where `i // d` or `i % d` occurs and `d` divides the extent, each becomes a loop.
  bool split_one_loop() {
    for (const TermId id : terms_->reached(kernel_.index_terms())) {
      const rules::Term term = (*terms_)[id];
      if (!rules::is_division(term.op)) continue;
      const auto loop = std::ranges::find(kernel_.loops, term.args[0], &Loop::index);
      if (loop == kernel_.loops.end() || space().varies(term.args[1])) continue;
      const Expr index(*terms_, loop->index);
      const Expr extent(*terms_, loop->extent);
      const Expr divisor(*terms_, term.args[1]);
      if (!space().proves(divisor > 0) || !space().proves((extent % divisor).equals(0))) continue;
      // What was proved needs the kernel to have points. Without any, the outer loop must have
      // none.
      const Loop outer{fresh_variable(*terms_), (extent / divisor.at_least(1)).id()};
      const Loop inner{fresh_variable(*terms_), divisor.id()};
      Substitution substitution(*terms_);
      substitution
          .replace(index.id(),
                   (Expr(*terms_, outer.index) * divisor + Expr(*terms_, inner.index)).id())
          .replace((index / divisor).id(), outer.index)
          .replace((index % divisor).id(), inner.index);
      *loop = inner;
      kernel_.loops.insert(loop, outer);
      loops_changed(std::move(substitution));
      return true;
    }
    return false;
  }

  /// An index under a false guard may divide by an empty extent. The simplifier would take that
  /// for a rejected input, and rely on its not happening.
  void make_divisions_total() {
    kernel_.map_terms(Substitution(*terms_, [this](TermId id) {
      const rules::Term term = (*terms_)[id];
      if (!rules::is_division(term.op)) return id;
      const Expr divisor(*terms_, term.args[1]);
      if (made_total_.contains(divisor.id()) || space().proves(!divisor.equals(0))) return id;
      const Expr safe =
          space().proves(divisor >= 0) ? divisor.at_least(1) : divisor.equals(0).choose(1, divisor);
      made_total_.insert(safe.id());
      return fold(*terms_, term.op, term.args[0], safe.id());
    }));
  }

  /// Returns false if the kernel turns out to have no points.
  bool simplify_terms() {
    if (space().empty()) return false;
    make_divisions_total();
    rules::ScalarProgram program{.checks = {}, .outputs = kernel_.index_terms()};
    for (TermId& output : program.outputs) output = space().abridge(output);
    for (const TermId fact : space().facts()) {
      program.checks.push_back({rules::Check::Kind::Assume, fact});
    }
    try {
      program = simplifier_->simplify(*terms_, program).program;
    } catch (const rules::Error&) {
      return false;  // It found the facts contradictory.
    }
    std::size_t next = 0;
    kernel_.map_terms([&](TermId) { return space().expand(program.outputs[next++]); });
    make_divisions_total();
    return true;
  }

  /// Whether every term sees the two loops only through `outer * inner.extent + inner`.
  bool walk_together(const Loop& outer, const Loop& inner) {
    // Without the kernel, a looked-up index counts as fixed. Its own load is among the terms.
    Dependence along_outer(*terms_, {}, outer.index);
    Dependence along_inner(*terms_, {}, inner.index);
    return std::ranges::all_of(kernel_.index_terms(), [&](TermId id) {
      const auto far = along_outer.stride(id);
      const auto near = along_inner.stride(id);
      return far && near && space().proves(far->equals(*near * Expr(*terms_, inner.extent)));
    });
  }

  void merge_loops(std::vector<Loop>& loops) {
    for (std::size_t k = loops.size(); k-- > 1;) {
      const Loop outer = loops[k - 1];
      const Loop inner = loops[k];
      if (!walk_together(outer, inner)) continue;
      loops[k - 1] = {inner.index, fold(*terms_, Op::Mul, outer.extent, inner.extent)};
      loops.erase(loops.begin() + static_cast<std::ptrdiff_t>(k));
      loops_changed(Substitution(*terms_).replace(outer.index, terms_->integer(0)));
    }
  }

  /// Returns whether that took divisions.
  bool flatten_reductions() {
    bool divides = false;
    for (const ValueId id : kernel_.find_all(Operation::Reduce)) {
      std::vector<Loop>& loops = kernel_.values[id].loops;
      if (loops.size() == 1) continue;
      divides = divides || !loops.empty();
      const Loop flat{fresh_variable(*terms_), product(*terms_, extents(loops)).id()};
      const std::vector<TermId> index = unflatten(*terms_, flat.index, extents(loops));
      Substitution substitution(*terms_);
      for (std::size_t k = 0; k < loops.size(); ++k) substitution.replace(loops[k].index, index[k]);
      loops = {flat};
      loops_changed(std::move(substitution));
    }
    return divides;
  }

  Terms* terms_;
  rules::Simplifier* simplifier_;
  std::span<const TermId> facts_;
  Kernel kernel_;
  std::optional<IndexSpace> space_;
  std::unordered_set<TermId> made_total_;
};

}  // namespace

std::optional<Kernel> simplify_kernel(Terms& terms, rules::Simplifier& simplifier,
                                      std::span<const TermId> facts, Kernel kernel) {
  return KernelSimplifier(terms, simplifier, facts, std::move(kernel)).run();
}

}  // namespace shapesat::backend
