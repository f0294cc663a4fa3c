#include "rules/prove/prover.h"

#include "rules/limits.h"
#include "rules/prove/meter.h"

namespace shapesat::rules {
namespace {

constexpr std::pair<Interval, Residue> kNothingKnown{};

Verdict verdict_on(const Interval& range, Wide least) {
  if (range.low >= least) return Verdict::Holds;
  return range.high < least ? Verdict::Fails : Verdict::Unknown;
}

}  // namespace

Prover::Prover(Algebra& algebra, const Facts& facts, PlainWriter& plain, egraph::Budget& budget)
    : algebra_(algebra),
      facts_(facts),
      plain_(plain),
      budget_(budget),
      samples_(algebra, facts),
      piecewise_(algebra),
      monotone_(algebra, facts),
      linear_(algebra, facts) {}

void Prover::reset(const Options& options) {
  only_z3_ = options.prover == ProverChoice::Z3;
  metered_ = options.statistics;
  if (metered_) tallies_ = {};
  forget();
}

void Prover::forget() {
  version_ = 0;
  solver_.reset();
  told_.clear();
}

void Prover::set_limits(const Limits& limits) {
  limits_ = limits;
  if (only_z3_) limits_.z3_steps = limits_of(Effort::Default).z3_steps;
  searched_.clear();
  patience_ = limits.patience;
  z3_calls_ = 0;
  z3_steps_left_ = kZ3StepsPerProgram;
}

void Prover::catch_up() {
  if (version_ == facts_.version()) return;
  version_ = facts_.version();
  samples_.reset();
  piecewise_.reset();
  searched_.clear();
}

Samples& Prover::samples() {
  catch_up();
  if (samples_.row_count() > kMostRowsHeld) {
    samples_.reset();
    // Large terms would only fill it again.
    patience_ = 0;
  }
  samples_.draw(limits_.samples);
  return samples_;
}

Piecewise& Prover::piecewise() {
  catch_up();
  if (piecewise_.piece_count() > kMostPiecesHeld) piecewise_.reset();
  return piecewise_;
}

template <class Attempt>
Finding Prover::climb(Method method, Attempt&& attempt) {
  const Meter meter(metered_ ? &tallies_[static_cast<std::size_t>(method)] : nullptr);
  meter.tried();
  const Verdict verdict = attempt();
  if (verdict == Verdict::Unknown ||
      (verdict == Verdict::Holds && only_z3_ && method != Method::Z3)) {
    return {};
  }
  meter.succeeded();
  return {verdict, method};
}

Verdict Prover::by_profile(const std::optional<Profile>& profile, Id leaf, Wide least) {
  budget_.spend(piecewise_.take_work());
  if (!profile) return Verdict::Unknown;
  if (Piecewise::range(*profile).low >= least) return Verdict::Holds;
  const bool any_value = !facts_.mention(leaf) && algebra_.known(leaf).residue.modulus == 1;
  return any_value ? Verdict::Fails : Verdict::Unknown;
}

Verdict Prover::by_samples(Lanes refuting) {
  budget_.spend(samples_.take_work() / Samples::kValuesPerStep);
  return refuting != 0 ? Verdict::Fails : Verdict::Unknown;
}

/// A profile is the cheaper of the two, unless a division gives it a period.
template <class ByProfile, class BySamples>
Finding Prover::evaluate(Id only_leaf, Kinds below, ByProfile&& exactly, BySamples&& at_points) {
  if (only_leaf == kNoId) return climb(Method::Samples, at_points);
  const bool is_periodic = (below & kinds(Kind::Div, Kind::Mod, Kind::Table)) != 0;
  const Finding found =
      is_periodic ? climb(Method::Samples, at_points) : climb(Method::Piecewise, exactly);
  if (found.verdict != Verdict::Unknown) return found;
  return is_periodic ? climb(Method::Piecewise, exactly) : climb(Method::Samples, at_points);
}

Finding Prover::screen(const Linear& sum) {
  if (sum.summands.empty()) return {sum.constant >= 0 ? Verdict::Holds : Verdict::Fails};
  Id only_leaf = algebra_.known(sum.summands[0].term).only_leaf;
  Kinds below = 0;
  std::uint32_t size = 0;
  const Finding found = climb(Method::Analysis, [&] {
    Interval range = Interval::exactly(sum.constant);
    bool only_variables = true;
    for (const Summand& summand : sum.summands) {
      const Knowledge& known = algebra_.known(summand.term);
      range = range + scaled(known.range, summand.weight);
      if (known.only_leaf != only_leaf) only_leaf = kNoId;
      below |= known.below;
      size = std::max(size, known.size);
      only_variables &= known.size == 0 && !known.nonlinear && !facts_.mention(summand.term);
    }
    // Variables that no fact ties together reach the ends of their ranges at once.
    return range.low < 0 && only_variables ? Verdict::Fails : verdict_on(range, 0);
  });
  if (found.verdict != Verdict::Unknown || !is_worth_trying(size)) return found;
  return evaluate(
      only_leaf, below, [&] { return by_profile(piecewise().profile(sum), only_leaf, 0); },
      [&] { return by_samples(samples().where_negative(sum)); });
}

Finding Prover::screen(Id claim) {
  if (algebra_.is_literal(claim))
    return {algebra_.value(claim) != 0 ? Verdict::Holds : Verdict::Fails};
  const Knowledge& known = algebra_.known(claim);
  const Finding found = climb(Method::Analysis, [&] { return verdict_on(known.range, 1); });
  if (found.verdict != Verdict::Unknown || !is_worth_trying(known.size)) return found;
  return evaluate(
      known.only_leaf, known.below,
      [&] { return by_profile(piecewise().profile(claim), known.only_leaf, 1); },
      [&] { return by_samples(samples().where_false(claim)); });
}

bool Prover::is_worth_trying(std::uint32_t size) const {
  return size <= kLargeTerm || (patience_ > 0 && !budget_.exhausted());
}

Finding Prover::decide(Id claim) {
  catch_up();
  if (const std::optional<Finding> earlier = searched_[claim]) return *earlier;
  Finding found = screen(claim);
  const std::uint32_t size = algebra_.known(claim).size;
  if (found.verdict != Verdict::Unknown || budget_.exhausted() || !is_worth_trying(size))
    return found;
  const std::int64_t before = budget_.left();
  found = search(claim);
  if (size > kLargeTerm)
    patience_ += found.holds() ? limits_.patience / kProofsPerPatience : budget_.left() - before;
  searched_.set(claim, found);
  return found;
}

Finding Prover::search(Id claim) {
  if (only_z3_) return climb(Method::Z3, [&] { return by_z3(claim); });
  Finding found = climb(Method::Monotone, [&] { return by_monotone(claim); });
  if (found.holds()) return found;
  found = climb(Method::Linear, [&] { return by_linear(claim); });
  const Knowledge& known = algebra_.known(claim);
  const bool suits_z3 = known.size < limits_.z3_size && (limits_.z3_nonlinear || !known.nonlinear);
  if (found.verdict != Verdict::Unknown || !suits_z3 || z3_calls_ >= limits_.z3_calls) return found;
  return climb(Method::Z3, [&] { return by_z3(claim); });
}

Verdict Prover::find_contradiction(const Leaves& leaves) {
  for (const Id leaf : leaves) {
    if (!facts_.mention(leaf) || samples().values(leaf).exact != 0) continue;
    Id opposite = kNoId;
    facts_.any_about(leaf, [&](Id newest) {
      opposite = algebra_.negation(newest);
      return true;
    });
    const Verdict verdict = by_linear(opposite);
    if (verdict != Verdict::Fails)
      return verdict == Verdict::Holds ? verdict : by_monotone(opposite);
  }
  return Verdict::Fails;
}

egraph::Budget Prover::share(std::int64_t steps) const {
  return egraph::Budget(steps, budget_.deadline(), budget_.interrupt());
}

Verdict Prover::by_monotone(Id claim) {
  egraph::Budget budget = share(limits_.monotone_steps);
  const bool proved = monotone_.proves(claim, budget);
  budget_.spend(limits_.monotone_steps - budget.left());
  return proved ? Verdict::Holds : Verdict::Unknown;
}

Verdict Prover::by_linear(Id claim) {
  egraph::Budget budget = share(limits_.linear_steps);
  const Verdict verdict = linear_.decide(claim, budget);
  budget_.spend(limits_.linear_steps - budget.left());
  if (verdict == Verdict::Fails) samples_.add(linear_.counterexample());
  return verdict;
}

void Prover::tell_z3(const Component& component) {
  Terms& terms = algebra_.terms();
  for (const Id fact : component.facts) {
    if (algebra_.kind(fact) != Kind::Leaf && !told_.set(fact, kNothingKnown))
      solver_->add_fact(plain_.write(fact));
  }
  for (const Id id : component.leaves) {
    const Knowledge known = algebra_.known(id);
    const auto [range, residue] =
        told_.set(id, std::pair(known.range, known.residue)).value_or(kNothingKnown);
    const TermId leaf = plain_.write(id);
    const auto tell = [&](Op op, TermId left, Wide right) {
      if (right > kInt64Min && right < kInt64Max) {
        solver_->add_fact(terms.apply(op, left, terms.integer(static_cast<std::int64_t>(right))));
      }
    };
    if (known.range.low != range.low) tell(Op::Ge, leaf, known.range.low);
    if (known.range.high != range.high) tell(Op::Le, leaf, known.range.high);
    if (known.residue != residue && known.residue.modulus > 1) {
      tell(Op::Eq, terms.apply(Op::Mod, leaf, terms.integer(known.residue.modulus)),
           known.residue.remainder);
    }
  }
}

Verdict Prover::by_z3(Id claim) {
  if (z3_steps_left_ <= 0) return Verdict::Unknown;
  ++z3_calls_;
  if (!solver_) solver_.emplace(algebra_.terms());
  Component component;
  bool is_whole = facts_.gather(claim, kMostFactsTold, component);
  const auto huge = std::ranges::remove_if(
      component.facts, [&](Id fact) { return algebra_.known(fact).size > kLargestFactTold; });
  is_whole &= huge.empty();
  component.facts.erase(huge.begin(), huge.end());
  tell_z3(component);
  const Decision decision = solver_->decide(plain_.write(claim), limits_.z3_steps, budget_);
  z3_steps_left_ -= solver_->steps_used() + std::ssize(component.leaves);
  if (decision.verdict != Verdict::Fails) return decision.verdict;
  if (!is_whole) return Verdict::Unknown;
  SmallVector<Assignment> point;
  for (const Id leaf : component.leaves) {
    const Term& term = algebra_.terms()[plain_.write(leaf)];
    if (term.op != Op::Var) continue;
    point.push_back({leaf, decision.counterexample[static_cast<std::size_t>(term.value)]});
  }
  samples_.add(as_span(point));
  return Verdict::Fails;
}

std::vector<Tally> Prover::tallies() const {
  return named_tallies(tallies_, [](std::size_t i) { return to_string(static_cast<Method>(i)); });
}

}  // namespace shapesat::rules
