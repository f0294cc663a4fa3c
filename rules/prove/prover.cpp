#include "rules/prove/prover.h"

#include <bit>

#include "rules/prove/meter.h"

namespace shapesat::rules {
namespace {

/// These bound the memory of the two evaluating methods.
constexpr std::size_t kMostPiecesHeld = 1U << 20U;
constexpr std::size_t kMostRowsHeld = 1U << 17U;
/// Claims about terms above this size draw on `Limits::patience`. Each proof gives some back.
constexpr std::uint32_t kLargeTerm = 24;
constexpr std::int64_t kProofsPerPatience = 4;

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

void Prover::reset(const Limits& limits, const Options& options) {
  limits_ = limits;
  only_z3_ = options.prover == ProverChoice::Z3;
  metered_ = options.statistics;
  if (only_z3_) limits_.z3_steps = limits_of(Effort::Default).z3_steps;
  if (metered_) tallies_ = {};
  version_ = facts_.version() - 1;
  solver_.reset();
  patience_ = limits.patience;
  z3_calls_ = 0;
  z3_steps_left_ = kZ3StepsPerProgram;
  facts_told_ = 0;
  leaves_told_.clear();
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

Verdict Prover::by_profile(const std::optional<Profile>& profile, LeafSet leaf, Wide least) {
  budget_.spend(piecewise_.take_work());
  if (!profile) return Verdict::Unknown;
  if (Piecewise::range(*profile).low >= least) return Verdict::Holds;
  const Id variable = algebra_.leaves()[static_cast<std::size_t>(std::countr_zero(leaf))];
  const bool any_value =
      (facts_.leaves() & leaf) == 0 && algebra_.known(variable).residue.modulus == 1;
  return any_value ? Verdict::Fails : Verdict::Unknown;
}

Verdict Prover::by_samples(Lanes refuting) {
  budget_.spend(samples_.take_work() / Samples::kValuesPerStep);
  return refuting != 0 ? Verdict::Fails : Verdict::Unknown;
}

/// A profile is the cheaper of the two, unless a division gives it a period.
template <class ByProfile, class BySamples>
Finding Prover::evaluate(LeafSet leaves, Kinds below, ByProfile&& exactly, BySamples&& at_points) {
  if (!Piecewise::is_one_leaf(leaves)) return climb(Method::Samples, at_points);
  const bool is_periodic = (below & kinds(Kind::Div, Kind::Mod)) != 0;
  const Finding found =
      is_periodic ? climb(Method::Samples, at_points) : climb(Method::Piecewise, exactly);
  if (found.verdict != Verdict::Unknown) return found;
  return is_periodic ? climb(Method::Piecewise, exactly) : climb(Method::Samples, at_points);
}

Finding Prover::screen(const Linear& sum) {
  if (sum.summands.empty()) return {sum.constant >= 0 ? Verdict::Holds : Verdict::Fails};
  LeafSet leaves = 0;
  Kinds below = 0;
  std::uint32_t size = 0;
  const Finding found = climb(Method::Analysis, [&] {
    Interval range = Interval::exactly(sum.constant);
    bool only_variables = true;
    for (const Summand& summand : sum.summands) {
      const Knowledge& known = algebra_.known(summand.term);
      range = range + scaled(known.range, summand.weight);
      leaves |= known.leaves;
      below |= known.below;
      size = std::max(size, known.size);
      only_variables &= known.size == 0 && !known.nonlinear;
    }
    // Variables that no fact ties together reach the ends of their ranges at once.
    const bool reaches_ends = only_variables && (leaves & facts_.leaves()) == 0;
    return range.low < 0 && reaches_ends ? Verdict::Fails : verdict_on(range, 0);
  });
  if (found.verdict != Verdict::Unknown || !is_worth_trying(size)) return found;
  return evaluate(
      leaves, below, [&] { return by_profile(piecewise().profile(sum), leaves, 0); },
      [&] { return by_samples(samples().where_negative(sum)); });
}

Finding Prover::screen(Id claim) {
  if (algebra_.is_literal(claim))
    return {algebra_.value(claim) != 0 ? Verdict::Holds : Verdict::Fails};
  const Knowledge& known = algebra_.known(claim);
  const Finding found = climb(Method::Analysis, [&] { return verdict_on(known.range, 1); });
  if (found.verdict != Verdict::Unknown || !is_worth_trying(known.size)) return found;
  return evaluate(
      known.leaves, known.below,
      [&] { return by_profile(piecewise().profile(claim), known.leaves, 1); },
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

void Prover::tell_z3_the_facts() {
  Terms& terms = algebra_.terms();
  for (; facts_told_ < facts_.all().size(); ++facts_told_) {
    solver_->add_fact(plain_.write(facts_.all()[facts_told_]));
  }
  leaves_told_.resize(algebra_.leaves().size());
  for (std::size_t i = 0; i < leaves_told_.size(); ++i) {
    const Knowledge known = algebra_.known(algebra_.leaves()[i]);
    const Knowledge told = std::exchange(leaves_told_[i], known);
    const TermId leaf = plain_.write(algebra_.leaves()[i]);
    const auto tell = [&](Op op, TermId left, Wide right) {
      if (right > kInt64Min && right < kInt64Max) {
        solver_->add_fact(terms.apply(op, left, terms.integer(static_cast<std::int64_t>(right))));
      }
    };
    if (known.range.low != told.range.low) tell(Op::Ge, leaf, known.range.low);
    if (known.range.high != told.range.high) tell(Op::Le, leaf, known.range.high);
    if (known.residue != told.residue && known.residue.modulus > 1) {
      tell(Op::Eq, terms.apply(Op::Mod, leaf, terms.integer(known.residue.modulus)),
           known.residue.remainder);
    }
  }
}

Verdict Prover::by_z3(Id claim) {
  if (z3_steps_left_ <= 0) return Verdict::Unknown;
  ++z3_calls_;
  if (!solver_) solver_.emplace(algebra_.terms());
  tell_z3_the_facts();
  const Decision decision = solver_->decide(plain_.write(claim), limits_.z3_steps, budget_);
  z3_steps_left_ -= solver_->steps_used() + std::ssize(algebra_.leaves());
  if (decision.verdict != Verdict::Fails) return decision.verdict;
  SmallVector<Assignment> point;
  for (const Id leaf : algebra_.leaves()) {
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
