#include "backend/plan/simplify_kernel.h"

#include <algorithm>
#include <map>
#include <unordered_set>
#include <utility>

#include "backend/plan/index_space.h"

namespace shapesat::backend {
namespace {

/// A split can uncover another, once the terms have been simplified again.
constexpr int kMaxRounds = 3;
constexpr std::size_t kMaxLoops = 16;

/// Rewrites terms as sums of varying atoms, whose coefficients and constant do not vary.
class Regrouper {
 public:
  explicit Regrouper(IndexSpace& space) : space_(&space), terms_(&space.terms()) {}

  TermId operator()(TermId id) { return space_->varies(id) ? rebuild(sum_of(id)).id() : id; }

 private:
  /// Coefficients by atom. The constant stands under `kNoTerm`, so it comes last.
  using Sum = std::map<TermId, TermId>;

  [[nodiscard]] Expr coefficient(const Sum& sum, TermId atom) const {
    const auto found = sum.find(atom);
    return found == sum.end() ? integer(*terms_, 0) : Expr(*terms_, found->second);
  }

  Sum combined(const Sum& a, const Sum& b, const std::function<Expr(Expr, Expr)>& combine) const {
    Sum result = a;
    result.insert(b.begin(), b.end());
    for (auto& [atom, factor] : result) {
      factor = combine(coefficient(a, atom), coefficient(b, atom)).id();
    }
    return result;
  }

  [[nodiscard]] Sum scaled(Sum sum, Expr scale) const {
    for (auto& [atom, factor] : sum) factor = (Expr(*terms_, factor) * scale).id();
    return sum;
  }

  [[nodiscard]] Expr rebuild(const Sum& sum) const {
    Expr result = integer(*terms_, 0);
    for (const auto& [atom, factor] : sum) {
      const Expr scale(*terms_, factor);
      const Expr part = atom == kNoTerm ? scale.with(1) : Expr(*terms_, atom);
      const bool subtract = scale.literal().value_or(0) < 0 && !result.is(0);
      result = subtract ? result - part * -scale : result + part * scale;
    }
    return result;
  }

  const Sum& sum_of(TermId id) {
    if (!sums_.contains(id)) {
      sums_.emplace(id, space_->varies(id) ? decompose(id) : Sum{{kNoTerm, id}});
    }
    return sums_.at(id);
  }

  Sum decompose(TermId id) {
    const rules::Term term = (*terms_)[id];
    const TermId a = term.args[0];
    const TermId b = term.args[1];
    if (term.op == Op::Neg) return scaled(sum_of(a), integer(*terms_, -1));
    if (term.op == Op::Add || term.op == Op::Sub) {
      return combined(sum_of(a), sum_of(b),
                      [&](Expr x, Expr y) { return x.apply(term.op, y.id()); });
    }
    if (term.op == Op::Mul && !space_->varies(a)) return scaled(sum_of(b), {*terms_, a});
    if (term.op == Op::Mul && !space_->varies(b)) return scaled(sum_of(a), {*terms_, b});
    if (term.op == Op::If && !term.is_bool && !space_->varies(a)) {
      return combined(sum_of(b), sum_of(term.args[2]),
                      [&](Expr x, Expr y) { return Expr(*terms_, a).choose(x, y); });
    }
    if (term.op == Op::Mod && !space_->varies(b)) {
      return remainder(with_shifts_outside(sum_of(a)), {*terms_, b});
    }
    if (term.op == Op::Min || term.op == Op::Max) {
      if (auto sum = extreme_of_shifts(term.op, sum_of(a), sum_of(b))) return *std::move(sum);
    }
    if (rules::is_comparison(term.op) && !(*terms_)[a].is_bool && may_be_huge(id)) {
      const Sum gap = combined(sum_of(a), sum_of(b), [](Expr x, Expr y) { return x - y; });
      return {{compare_clamped(term.op, gap).id(), terms_->integer(1)}};
    }
    auto args = term.args;
    for (std::size_t k = 0; k < rules::arity(term.op); ++k) args[k] = (*this)(args[k]);
    const TermId atom = term.op == Op::Var ? id : fold(*terms_, term.op, args[0], args[1], args[2]);
    return {{atom, terms_->integer(1)}};
  }

  /// `min(i + p, i + q)` is `i + min(p, q)`, of which the host computes the second part.
  [[nodiscard]] std::optional<Sum> extreme_of_shifts(Op op, Sum a, Sum b) const {
    const Expr shift = coefficient(a, kNoTerm).apply(op, coefficient(b, kNoTerm).id());
    a[kNoTerm] = b[kNoTerm] = shift.id();
    return a == b ? std::optional(std::move(a)) : std::nullopt;
  }

  /// Whether it holds a number that is no size, such as the raw bound of a slice.
  [[nodiscard]] bool may_be_huge(TermId id) const {
    constexpr std::int64_t kHuge = std::int64_t{1} << 31U;
    return std::ranges::any_of(terms_->reached({&id, 1}), [this](TermId part) {
      const rules::Term& term = (*terms_)[part];
      if (term.op == Op::Var) return terms_->variable_of(part).sort == rules::Sort::Int;
      return term.op == Op::Int && (term.value >= kHuge || term.value <= -kHuge);
    });
  }

  /// `gap op 0`. The host brings its constant to just beyond what the varying part can reach.
  Expr compare_clamped(Op op, Sum gap) {
    const Expr limit = -coefficient(gap, kNoTerm);
    gap.erase(kNoTerm);
    const Expr varying = rebuild(gap);
    const Expr beyond = space_->magnitude(varying.id()) + 1;
    return varying.apply(op, limit.at_most(beyond).at_least(-beyond).id());
  }

  /// Writes each `(i + shift) // d` as `(i + shift % d) // d + shift // d`.
  Sum with_shifts_outside(const Sum& sum) {
    Sum result;
    const auto add = [&](TermId atom, Expr factor) {
      const TermId total = (coefficient(result, atom) + factor).id();
      result[atom] = total;
    };
    for (const auto& [atom, factor] : sum) {
      const rules::Term term = atom == kNoTerm ? rules::Term{} : (*terms_)[atom];
      if (term.op != Op::Div || space_->varies(term.args[1])) {
        add(atom, {*terms_, factor});
        continue;
      }
      const Expr d(*terms_, term.args[1]);
      Sum dividend = sum_of(term.args[0]);
      const Expr shift = coefficient(dividend, kNoTerm);
      dividend[kNoTerm] = (shift % d).id();
      add((rebuild(dividend) / d).id(), {*terms_, factor});
      add(kNoTerm, shift / d * Expr(*terms_, factor));
    }
    return result;
  }

  /// The host reduces the shift of `(i + shift) % n`, so that a huge one cannot overflow. Where
  /// `0 <= i < n` no division is left, as the sum wraps at most once.
  Sum remainder(Sum sum, Expr n) {
    const Expr shift = coefficient(sum, kNoTerm) % n;
    sum.erase(kNoTerm);
    const Expr i = rebuild(sum);
    if (!space_->proves(i >= 0) || !space_->proves(i < n)) {
      return {{((i + shift) % n).id(), terms_->integer(1)}};
    }
    const Expr offset = (i < n - shift).choose(shift, shift - n);
    return combined(sum, {{offset.id(), terms_->integer(1)}}, [](Expr x, Expr y) { return x + y; });
  }

  IndexSpace* space_;
  Terms* terms_;
  std::unordered_map<TermId, Sum> sums_;
};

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
    kernel_.map_terms(Regrouper(space()));
    return std::move(kernel_);
  }

 private:
  IndexSpace& space() {
    if (!space_) space_.emplace(*terms_, *simplifier_, facts_, kernel_);
    return *space_;
  }

  void loops_changed(Rewriter rewriter) {
    kernel_.map_terms(std::move(rewriter));
    space_.reset();
  }

  void for_each_nest(const std::function<void(std::vector<Loop>&)>& visit) {
    visit(kernel_.loops);
    for (const ValueId id : kernel_.find_all(Operation::Reduce)) visit(kernel_.values[id].loops);
  }

  void drop_unit_loops(std::vector<Loop>& loops) {
    Rewriter rewriter(*terms_);
    const auto is_unit = [this](const Loop& loop) { return Expr(*terms_, loop.extent).is(1); };
    for (const Loop& loop : loops) {
      if (is_unit(loop)) rewriter.replace(loop.index, terms_->integer(0));
    }
    if (std::erase_if(loops, is_unit) > 0) loops_changed(std::move(rewriter));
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
      Rewriter rewriter(*terms_);
      rewriter
          .replace(index.id(),
                   (Expr(*terms_, outer.index) * divisor + Expr(*terms_, inner.index)).id())
          .replace((index / divisor).id(), outer.index)
          .replace((index % divisor).id(), inner.index);
      *loop = inner;
      kernel_.loops.insert(loop, outer);
      loops_changed(std::move(rewriter));
      return true;
    }
    return false;
  }

  /// An index under a false guard may divide by an empty extent. The simplifier would take that
  /// for a rejected input, and rely on its not happening.
  void make_divisions_total() {
    kernel_.map_terms(Rewriter(*terms_, [this](TermId id) {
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
      loops_changed(Rewriter(*terms_).replace(outer.index, terms_->integer(0)));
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
      Rewriter rewriter(*terms_);
      for (std::size_t k = 0; k < loops.size(); ++k) rewriter.replace(loops[k].index, index[k]);
      loops = {flat};
      loops_changed(std::move(rewriter));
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
