#include "rules/extract/resynthesis.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "rules/limits.h"

namespace shapesat::rules {

inline Resynthesis::State& Resynthesis::state(ClassId id) {
  if (id >= states_.size()) states_.resize(2 * std::size_t{choices_.class_count()});
  State& own = states_[id];
  if (own.move != move_) {
    own = {.move = move_, .price = {}};
    if (choices_[id].is_free) {
      own.status = Status::Paid;
    } else if (circuit_.uses(id) == 0) {
      own.status = Status::Open;
    }
  }
  return own;
}

void Resynthesis::begin_move() {
  ++move_;
  ripped_.clear();
}

/// Opens `seed` and the classes that only it needs, and returns their cost. The circuit stays as
/// it is.
int Resynthesis::rip_up(ClassId seed) {
  int freed = 0;
  ripped_.push_back(seed);
  for (std::size_t i = 0; i < ripped_.size(); ++i) {
    State& own = state(ripped_[i]);
    own.status = Status::Open;
    own.bit = std::uint64_t{1} << i;
    const Choice& choice = circuit_.choice(ripped_[i]);
    freed += choice.cost;
    for (const ClassId operand : choice.reads()) {
      if (choices_[operand].is_free) continue;
      State& below = state(operand);
      below.status = Status::Paid;
      if (++below.dropped_uses == circuit_.uses(operand) && ripped_.size() < kMostRipped) {
        ripped_.push_back(operand);
      }
    }
  }
  steps_ += static_cast<std::int64_t>(ripped_.size());
  return freed;
}

/// A class that stays selected is free to read, unless it reads what is being chosen again.
Resynthesis::Status Resynthesis::classify(ClassId id, int depth) {
  if (const Status known = state(id).status; known != Status::Unknown) return known;
  ++steps_;
  const bool clear =
      ripped_.empty() ||
      (depth < kDeepestResynthesis &&
       std::ranges::all_of(
           circuit_.choice(id).reads(),
           [&](ClassId operand) { return classify(operand, depth + 1) == Status::Paid; }));
  return states_[id].status = clear ? Status::Paid : Status::Barred;
}

inline bool Resynthesis::solve(ClassId id, int allowance) {
  const State& own = state(id);
  switch (own.status) {
    case Status::Unknown:
      return classify(id, 0) == Status::Paid;
    case Status::Paid:
      return true;
    case Status::Solved:
      return own.price.total <= allowance;
    case Status::Open:
      return allowance > own.too_few && search(id, allowance);
    default:
      return false;
  }
}

inline int Resynthesis::cost_of_reused(std::uint64_t reused) const {
  if (!choices_.has_prices()) return std::popcount(reused);
  int total = 0;
  for (; reused != 0; reused &= reused - 1) {
    total += ripped_costs_[static_cast<std::size_t>(std::countr_zero(reused))];
  }
  return total;
}

inline bool Resynthesis::price_of(ChoiceId choice, std::uint64_t bit, int allowance, Price& price) {
  const int cost = choices_.choice(choice).cost;
  const std::size_t count = choices_.choice(choice).operand_count;
  const std::array<ClassId, 3> operands = choices_.choice(choice).operands;
  const bool takes_back = bit != 0 && (cost == 1 || (cost > 1 && choices_.has_prices()));
  int below = 0;
  price.reused = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (i > 0 && operands[i] == operands[i - 1]) continue;
    if (!solve(operands[i], allowance - cost - below)) return false;
    price.reused |= states_[operands[i]].price.reused;
    below += states_[operands[i]].price.fresh;
  }
  price.fresh = below + (takes_back ? 0 : cost);
  price.total = below + cost + cost_of_reused(price.reused);
  if (takes_back) price.reused |= bit;
  return price.total <= allowance;
}

bool Resynthesis::search(ClassId id, int allowance) {
  if (depth_ >= kDeepestResynthesis || steps_ > kStepsPerMove) return false;
  decomposer_.decompose(id);
  ++depth_;
  states_[id].status = Status::Active;
  states_[id].too_few = allowance;
  const std::uint64_t bit = states_[id].bit;
  ChoiceId best = kNoChoice;
  Price least;
  for (ChoiceId at = choices_[id].oldest; at != kNoChoice; at = choices_.choice(at).next) {
    ++steps_;
    if (best != kNoChoice) {
      const bool wins_ties = seed_ != 0 && egraph::mix(seed_, at) < egraph::mix(seed_, best);
      allowance = wins_ties ? least.total : least.total - 1;
    }
    if (Price price; price_of(at, bit, allowance, price)) {
      best = at;
      least = price;
    }
  }
  --depth_;
  State& own = states_[id];
  if (bit != 0 && best != kNoChoice)
    ripped_costs_[static_cast<std::size_t>(std::countr_zero(bit))] = choices_.choice(best).cost;
  own.best = best;
  own.price = least;
  own.status = best == kNoChoice ? Status::Open : Status::Solved;
  return best != kNoChoice;
}

/// Operands first, so that the circuit never holds a cycle.
void Resynthesis::apply(ClassId id) {
  if (states_[id].status != Status::Solved) return;
  states_[id].status = Status::Applied;
  for (const ClassId operand : choices_.choice(states_[id].best).reads()) apply(operand);
  circuit_.choose(id, states_[id].best);
}

bool Resynthesis::resynthesize(ClassId id) {
  begin_move();
  const bool solved = search(id, rip_up(id));
  if (solved) apply(id);
  return solved;
}

void Resynthesis::sweep(egraph::Budget& budget, std::uint64_t seed) {
  seed_ = seed;
  for (const ClassId id : circuit_.order() | std::views::reverse) {
    if (circuit_.uses(id) == 0 || choices_[id].is_free) continue;
    resynthesize(id);
    circuit_.commit();
    if (!budget.spend(std::exchange(steps_, 0))) return;
  }
}

void Resynthesis::follow(const Hint& hint, egraph::Budget& budget) {
  if (circuit_.uses(hint.first) == 0 || circuit_.uses(hint.second) == 0) return;
  if (circuit_.uses(hint.shared) > 0 || budget.exhausted()) return;
  const std::int64_t before = circuit_.size();
  seed_ = 0;
  begin_move();
  if (solve(hint.shared, kDearestShared)) {
    apply(hint.shared);
    circuit_.commit();
    circuit_.hold(hint.shared);
    const std::int64_t with_shared = circuit_.size();
    resynthesize(hint.first);
    if (circuit_.size() < with_shared && circuit_.uses(hint.second) > 0) resynthesize(hint.second);
    if (circuit_.size() >= before) circuit_.undo();
    circuit_.release(hint.shared);
  }
  circuit_.commit();
  budget.spend(std::exchange(steps_, 0));
}

}  // namespace shapesat::rules
