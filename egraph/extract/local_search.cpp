#include "egraph/extract/local_search.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <utility>

#include "egraph/id_table.h"

namespace shapesat::egraph {
namespace {

constexpr ClassId kNoClass = std::numeric_limits<ClassId>::max();

/// These keep a move's work constant, however large the selection is. Each round that gains
/// nothing multiplies them by one more, up to `kWidestReach`.
constexpr std::size_t kWidestReach = 12;
constexpr std::size_t kMostSeeds = 6;
constexpr std::size_t kMostRipped = 32;
constexpr std::size_t kMostOpen = 96;
constexpr std::size_t kMostUsersExplored = 12;
constexpr std::size_t kStepsPerMove = 400;
/// How often a completion may pass over the most promising choice, below the seeds.
constexpr int kDetours = 1;

}  // namespace

void LocalSearch::improve(const ExtractionProblem& problem, Selection& selection, Budget& budget,
                          int patience) {
  const auto has_alternatives = [&](ClassId id) { return problem.has_alternatives(id); };
  if (std::ranges::none_of(selection.order(), has_alternatives)) return;
  problem_ = &problem;
  selection_ = &selection;
  budget_ = &budget;
  classes_.assign(problem.class_count(), {});
  choices_.assign(problem.class_count(), kNoChoice);
  stamp_ = 0;
  round_ = 0;
  count_references();
  for (int idle = 0; idle < patience && budget.spend(problem.choice_count()); ++round_) {
    const Cost before = selection.cost();
    reach_ = std::min(static_cast<std::size_t>(idle) + 1, kWidestReach);
    marginal_.compute(problem, selection.order());
    try_each_class();
    try_each_shared_class();
    idle = selection.cost() < before ? 0 : idle + 1;
  }
}

void LocalSearch::count_references() {
  for (const ClassId root : problem_->roots()) ++classes_[root].references;
  for (const ClassId id : selection_->order()) {
    choices_[id] = selection_->choice(id);
    classes_[id].present = true;
    for (const ClassId child : problem_->children(choices_[id])) ++classes_[child].references;
  }
}

void LocalSearch::try_each_class() {
  round_order_.assign(selection_->order().begin(), selection_->order().end());
  as_if_paid_ = kNoClass;
  for (const ClassId id : round_order_) {
    if (budget_->exhausted()) return;
    if (!classes_[id].present || !problem_->has_alternatives(id)) continue;
    seeds_.assign(1, id);
    forbidden_ = choices_[id];
    move();
  }
}

void LocalSearch::try_each_shared_class() {
  forbidden_ = kNoChoice;
  for (ClassId id = 0; id < problem_->class_count() && !budget_->exhausted(); ++id) {
    // A class that only one selected choice needs was freed along with that choice.
    const bool worth_trying = classes_[id].present ? classes_[id].references > 1
                                                   : marginal_.cost(id) != TreeCosts::kUnreachable;
    if (!worth_trying ||
        (problem_->least_cost(id) == 0 && marginal_.cost(id) == 0 &&
         (choices_[id] == kNoChoice || problem_->children(choices_[id]).empty()))) {
      continue;
    }
    collect_possible_users(id);
    if (seeds_.size() < 2) continue;
    as_if_paid_ = id;
    move();
  }
}

/// The seeds become the nearest selected classes above `shared` that have alternatives.
void LocalSearch::collect_possible_users(ClassId shared) {
  seeds_.clear();
  stack_.assign(1, shared);
  classes_[shared].seen = ++stamp_;
  const bool selected = classes_[shared].present;
  std::int64_t steps = 0;
  for (std::size_t i = 0; i < std::min(stack_.size(), kMostUsersExplored * reach_); ++i) {
    problem_->each_user(stack_[i], [&](ChoiceId user) {
      ++steps;
      const ClassId id = problem_->owner(user);
      if (classes_[id].seen == stamp_ || (selected && choices_[id] != user)) return;
      classes_[id].seen = stamp_;
      if (!classes_[id].present || !problem_->has_alternatives(id)) {
        stack_.push_back(id);
      } else if (seeds_.size() < kMostSeeds * reach_) {
        seeds_.push_back(id);
      }
    });
    // With one user, any sharing of this class is also a sharing of that user.
    if (stack_.size() + seeds_.size() <= 2) break;
  }
  budget_->spend(steps);
  std::ranges::sort(seeds_, std::greater{}, [&](ClassId id) { return selection_->rank(id); });
}

void LocalSearch::move() {
  const Cost freed = rip_up();
  limit_ = forbidden_ == kNoChoice ? freed - 1 : freed;
  Cost least = 0;
  for (const ClassId id : open_) least += problem_->least_cost(id);
  best_.clear();
  const auto steps = static_cast<std::int64_t>(kStepsPerMove * reach_);
  steps_left_ = steps;
  complete(0, least, kDetours);
  budget_->spend(steps - steps_left_ + static_cast<std::int64_t>(ripped_.size()));
  for (const ClassId id : open_) classes_[id].open = false;
  if (best_.empty()) {
    restore();
  } else {
    accept();
  }
}

/// Returns the cost that it freed. Seeds come users first, so one may be freed by another.
Cost LocalSearch::rip_up() {
  ripped_.clear();
  open_.clear();
  Cost freed = 0;
  for (const ClassId seed : seeds_) {
    if (!classes_[seed].present) continue;
    open_.push_back(seed);
    classes_[seed].open = true;
    lowest_seed_rank_ = selection_->rank(seed);
    ripped_.push_back(seed);
    for (std::size_t i = ripped_.size() - 1; i < ripped_.size(); ++i) {
      const ChoiceId choice = std::exchange(choices_[ripped_[i]], kNoChoice);
      freed += problem_->cost(choice);
      for (const ClassId child : problem_->children(choice)) {
        if (--classes_[child].references > 0 || ripped_.size() >= kMostRipped * reach_) continue;
        classes_[child].present = false;
        ripped_.push_back(child);
      }
    }
  }
  open_seeds_ = open_.size();
  estimate_ripped();
  return freed;
}

/// A freed class would cost again what it cost with the freed classes below it.
void LocalSearch::estimate_ripped() {
  for (std::size_t i = ripped_.size(); i-- > 0;) {
    const ChoiceId choice = selection_->choice(ripped_[i]);
    auto cost = static_cast<double>(problem_->cost(choice));
    for (const ClassId child : problem_->children(choice)) {
      if (!classes_[child].present) cost += classes_[child].ripped_cost;
    }
    classes_[ripped_[i]].ripped_cost = cost;
  }
}

void LocalSearch::restore() {
  for (const ClassId id : ripped_) {
    classes_[id].ripped_cost = 0;
    choices_[id] = selection_->choice(id);
    classes_[id].present = true;
    for (const ClassId child : problem_->children(choices_[id])) ++classes_[child].references;
  }
}

void LocalSearch::accept() {
  stack_.assign(selection_->order().begin(), selection_->order().end());
  for (const ChoiceId choice : best_) {
    choices_[problem_->owner(choice)] = choice;
    stack_.push_back(problem_->owner(choice));
  }
  selection_->assign(*problem_, choices_);
  for (const ClassId id : stack_) {
    choices_[id] = kNoChoice;
    classes_[id] = {};
  }
  count_references();
  budget_->spend(static_cast<std::int64_t>(stack_.size()));
}

/// Chooses for `open_[next]` and those after it. `spent` counts them at their least cost.
void LocalSearch::complete(std::size_t next, Cost spent, int detours) {
  if (next == open_.size()) {
    best_.clear();
    for (const ClassId id : open_) best_.push_back(choices_[id]);
    limit_ = spent - 1;
    return;
  }
  if (open_.size() > kMostOpen * reach_) return;
  const std::size_t first = candidates_.size();
  list_candidates(open_[next], spent);
  const std::size_t end = candidates_.size();
  const bool is_seed = next < open_seeds_;
  for (std::size_t i = first, taken = 0; i < end && steps_left_ > 0; ++i) {
    const bool is_detour = !is_seed && taken > 0;
    if (is_detour && detours == 0) break;
    const Candidate candidate = candidates_[i];
    if (spent + candidate.extra > limit_ || closes_cycle(candidate.choice)) continue;
    ++taken;
    descend(candidate.choice, next, spent + candidate.extra, is_detour ? detours - 1 : detours);
  }
  candidates_.resize(first);
}

/// Appends the choices that fit the limit, the most promising first.
void LocalSearch::list_candidates(ClassId id, Cost spent) {
  const auto first = static_cast<std::ptrdiff_t>(candidates_.size());
  problem_->each_choice(id, [&](ChoiceId choice) {
    --steps_left_;
    Cost extra = problem_->cost(choice) - problem_->least_cost(id);
    auto estimate = static_cast<double>(extra);
    for (const ClassId child : problem_->children(choice)) {
      if (classes_[child].present) continue;
      if (marginal_.cost(child) == TreeCosts::kUnreachable) return;
      const Cost least = problem_->least_cost(child);
      extra += least;
      if (child != as_if_paid_) {
        estimate += std::max(
            {marginal_.cost(child), classes_[child].ripped_cost, static_cast<double>(least)});
      }
    }
    if (choice != forbidden_ && spent + extra <= limit_) {
      candidates_.push_back({estimate, extra, choice});
    }
  });
  // Ties fall differently in each round, so that a plateau is explored and not paced.
  std::sort(candidates_.begin() + first, candidates_.end(),
            [&](const Candidate& a, const Candidate& b) {
              if (a.estimate != b.estimate) return a.estimate < b.estimate;
              return mix(round_ << 32U, a.choice) < mix(round_ << 32U, b.choice);
            });
}

void LocalSearch::descend(ChoiceId choice, std::size_t next, Cost spent, int detours) {
  const std::size_t open_before = open_.size();
  choices_[open_[next]] = choice;
  for (const ClassId child : problem_->children(choice)) {
    if (classes_[child].present) continue;
    classes_[child].present = classes_[child].open = true;
    open_.push_back(child);
  }
  complete(next + 1, spent, detours);
  for (; open_.size() > open_before; open_.pop_back()) {
    classes_[open_.back()].present = classes_[open_.back()].open = false;
  }
  choices_[open_[next]] = kNoChoice;
}

bool LocalSearch::closes_cycle(ChoiceId choice) {
  const ClassId target = problem_->owner(choice);
  ++stamp_;
  stack_.clear();
  for (ChoiceId at = choice;; stack_.pop_back()) {
    for (const ClassId child : problem_->children(at)) {
      if (child == target) return true;
      Class& state = classes_[child];
      if (choices_[child] == kNoChoice || state.seen == stamp_) continue;
      // What stayed, and came before every seed, cannot lead to a class that is being chosen.
      if (!state.open && selection_->rank(child) < lowest_seed_rank_) continue;
      state.seen = stamp_;
      stack_.push_back(child);
    }
    if (stack_.empty()) return false;
    --steps_left_;
    at = choices_[stack_.back()];
  }
}

}  // namespace shapesat::egraph
