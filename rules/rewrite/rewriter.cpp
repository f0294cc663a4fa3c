#include "rules/rewrite/rewriter.h"

#include <algorithm>

#include "rules/limits.h"
#include "rules/rewrite/equations.h"
#include "rules/rewrite/matcher.h"

namespace shapesat::rules {

/// Takes the first match of one rule whose conditions hold.
class Rewriter::Attempt final : public MatchListener {
 public:
  Attempt(Rewriter& rewriter, const Meter& meter) : rewriter_(rewriter), meter_(meter) {}

  Id partner(Id term) override { return rewriter_.rewrite(term); }

  bool found(Bindings& bindings) override {
    meter_.tried();
    SmallVector<Method> methods;
    if (!rewriter_.conditions_hold(bindings, methods)) return false;
    const Id right = bindings.build_side(bindings.pattern().right_recipe);
    if (right == bindings.root()) return false;
    if (bindings.pattern().must_shrink) {
      const std::uint32_t size = rewriter_.algebra_.known(rewriter_.rewrite(right)).size;
      if (size >= rewriter_.algebra_.known(bindings.root()).size) return false;
    }
    rewriter_.recorder_.rule(bindings, bindings.root(), right, as_span(methods));
    meter_.succeeded();
    result_ = right;
    return true;
  }

  [[nodiscard]] Id result() const { return result_; }

 private:
  Rewriter& rewriter_;
  const Meter& meter_;
  Id result_ = kNoId;
};

void Rewriter::reset(const Options& options) {
  depth_ = 0;
  oldest_version_ = 1;
  scopes_.clear();
  tallies_.assign(options.statistics ? rulebook_.rules().rules.size() : 0, {});
}

void Rewriter::set_effort(Effort effort) {
  effort_ = effort;
  misses_.clear();
}

bool Rewriter::is_settled(Id id) {
  const Knowledge& known = algebra_.known(id);
  const Version needed = known.size > kHugeTerm ? oldest_version_ : facts_.version();
  if (known.rewritten_at < needed || known.rewritten_for < effort_) return false;
  if (known.rewritten_for != Effort::Max) ++doubts_;
  return true;
}

bool Rewriter::conditions_hold(Bindings& bindings, SmallVector<Method>& methods) {
  // Every condition is screened before any is searched for, as most matches fail one of them.
  const Pattern& pattern = bindings.pattern();
  SmallVector<std::size_t> open;
  for (const RecipeId condition : pattern.conditions) {
    const Recipe& recipe = pattern.recipes[condition];
    Finding found;
    if (recipe.form == Recipe::Form::Comparison && recipe.op == Op::Ge) {
      Linear sum;
      bindings.accumulate_parts(sum, recipe);
      sum.tidy();
      found = prover_.screen(sum);
    } else {
      found = prover_.screen(bindings.build(condition));
    }
    if (found.verdict == Verdict::Fails) return false;
    if (!found.holds()) open.push_back(methods.size());
    methods.push_back(found.method);
  }
  return std::ranges::all_of(open, [&](std::size_t i) {
    const Id condition = bindings.build(pattern.conditions[i]);
    Finding found = prover_.decide(condition);
    // The provers take a symbolic quotient as it is written, and the rules may know it better.
    if (found.verdict == Verdict::Unknown && algebra_.kind(condition) == Kind::Zero &&
        effort_ > Effort::Fast) {
      const Id rewritten = rewrite_below(condition);
      if (rewritten != condition) found = prover_.screen(rewritten);
    }
    methods[i] = found.method;
    if (found.verdict == Verdict::Unknown) ++doubts_;
    return found.holds();
  });
}

Id Rewriter::apply_rules(Id id) {
  const bool is_huge = algebra_.known(id).size > kHugeTerm;
  if (is_huge) misses_.resize(rulebook_.rules().rules.size());
  for (const Pattern& pattern : rulebook_.directed(algebra_.kind(id))) {
    if (!may_match(algebra_, pattern, id)) continue;
    const std::size_t rule = rulebook_.index_of(*pattern.rule);
    if (is_huge && ++misses_[rule] > kFreeMisses && misses_[rule] % kMissesPerTry != 0) continue;
    const Meter timed = meter(*pattern.rule);
    Attempt attempt(*this, timed);
    if (!match(algebra_, pattern, id, attempt, budget_)) continue;
    if (is_huge) misses_[rule] = 0;
    return attempt.result();
  }
  return id;
}

Id Rewriter::apply_equations(Id id) {
  if (!facts_.has_equations()) return id;
  const Id reduced = reduce_by_equations(algebra_, facts_, id);
  if (reduced != id) recorder_.proved(Step::Reason::Facts, {}, id, reduced, Method::Linear);
  return reduced;
}

Id Rewriter::constant_of(Id id) {
  const Knowledge& known = algebra_.known(id);
  if (!known.range.is_point() || !fits_int64(known.range.low)) return id;
  const auto value = static_cast<std::int64_t>(known.range.low);
  const Id literal = known.is_bool ? algebra_.boolean(value != 0) : algebra_.integer(value);
  if (literal != id) recorder_.proved(Step::Reason::Facts, {}, id, literal, Method::Analysis);
  return literal;
}

Id Rewriter::over_rewritten_children(Id id, std::size_t first) {
  const std::span<const Id> before = algebra_.children(id);
  const auto stays = [&](Id child) { return algebra_.find(child) == child && is_settled(child); };
  if (std::ranges::all_of(before.subspan(first), stays)) return id;
  SmallVector<Id> after(before.begin(), before.end());
  for (std::size_t i = first; i < after.size(); ++i) after[i] = rewrite(after[i]);
  if (std::ranges::equal(before, after)) return id;
  try {
    const Id rebuilt = algebra_.with_children(id, as_span(after));
    recorder_.new_children(id, as_span(after), rebuilt);
    return rebuilt;
  } catch (const Overflow&) {
    return id;
  }
}

Id Rewriter::rewrite_below(Id id) { return over_rewritten_children(id, 0); }

/// An equal term that is one step better, or `id`.
Id Rewriter::step(Id id) {
  Id next = constant_of(id);
  // An `if` is tried before its condition is rewritten, while that still mirrors the arms.
  const bool is_choice = algebra_.kind(id) == Kind::If;
  if (next == id) next = over_rewritten_children(id, is_choice ? 1 : 0);
  if (next == id && budget_.spend(algebra_.take_work())) {
    next = apply_equations(id);
    if (next == id) next = apply_rules(id);
  }
  if (next == id && is_choice) next = over_rewritten_children(id, 0);
  return next;
}

Id Rewriter::rewrite(Id id) {
  Graph& graph = algebra_.graph();
  id = graph.find(id);
  const std::size_t doubts_before = doubts_;
  if (is_settled(id)) return id;
  if (depth_ == kDeepestRewrite) {
    ++doubts_;
    return id;
  }
  if (graph.data(id).rewritten_at != 0 && !graph.children(id).empty()) graph.reanalyze(id);
  // Marked first, so that rules which lead back to this node stop at it.
  Knowledge& marked = graph.edit(id);
  marked.rewritten_at = facts_.version();
  marked.rewritten_for = Effort::Max;
  ++depth_;
  const Id next = step(id);
  if (next != id) doubts_ = doubts_before;
  const Id result = next == id ? id : rewrite(next);
  --depth_;
  if (result == id) {
    if (budget_.exhausted()) ++doubts_;
    if (doubts_ != doubts_before) graph.edit(id).rewritten_for = effort_;
    return graph.find(id);
  }
  const bool is_worse = graph.data(result).size < graph.data(id).size || graph.stale(id);
  if (is_worse && !graph.data(id).kept) graph.retire(id);
  merge(result, id);
  return graph.find(result);
}

bool Rewriter::merge(Id keep, Id other) {
  if (algebra_.known(algebra_.find(other)).tracked) track(algebra_.find(keep));
  return algebra_.graph().merge(keep, other);
}

bool Rewriter::unite(Id a, Id b) {
  Graph& graph = algebra_.graph();
  algebra_.post_order(
      b, [&](Id id) { return graph.data(id).rewritten_at != 0 || graph.data(id).kept; },
      [&](Id id) { graph.edit(id).kept = true; });
  rewrite(a);
  b = rewrite(b);
  a = algebra_.find(a);
  if (algebra_.known(b).size < algebra_.known(a).size) std::swap(a, b);
  return merge(a, b);
}

void Rewriter::track(Id id) {
  Graph& graph = algebra_.graph();
  algebra_.post_order(
      id, [&](Id node) { return graph.data(node).tracked; },
      [&](Id node) {
        graph.edit(node).tracked = true;
        for (const Id child : graph.children(node)) {
          if (graph.find(child) != child) graph.notify_users(child);
        }
      });
}

void Rewriter::repair(Id id) {
  if (!algebra_.known(id).tracked) return;
  const Id copy = rewrite(over_rewritten_children(id, 0));
  if (algebra_.find(id) == id) {
    merge(copy, id);
  } else if (algebra_.find(id) != copy) {
    unite(id, copy);
  }
  track(copy);
}

std::vector<Tally> Rewriter::tallies() const {
  return named_tallies(tallies_, [&](std::size_t i) { return rulebook_.rules().rules[i].name; });
}

}  // namespace shapesat::rules
