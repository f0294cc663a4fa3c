#include "rules/guess/proposer.h"

#include <algorithm>

#include "rules/rewrite/matcher.h"

namespace shapesat::rules {

class Proposer::Attempt final : public MatchListener {
 public:
  Attempt(Proposer& proposer, std::size_t at, const Meter& meter)
      : proposer_(proposer), at_(at), meter_(meter) {}

  Id partner(Id term) override { return proposer_.rewriter_.rewrite(term); }

  bool found(Bindings& bindings) override {
    meter_.tried();
    SmallVector<Method> methods;
    if (!proposer_.rewriter_.conditions_hold(bindings, methods)) return false;
    const Id replacement = bindings.build_side(bindings.pattern().right_recipe);
    if (!proposer_.try_replacement(at_, replacement, *bindings.pattern().rule)) return false;
    meter_.succeeded();
    return true;
  }

 private:
  Proposer& proposer_;
  std::size_t at_;
  const Meter& meter_;
};

bool Proposer::gather_cone(std::span<const Id> roots, std::size_t most) {
  cone_.clear();
  places_.clear();
  for (const Id root : roots) {
    algebra_.post_order(
        root,
        [&](Id id) {
          return places_[id] != kNoId || algebra_.children(id).empty() || cone_.size() > most;
        },
        [&](Id id) {
          places_.set(id, static_cast<Id>(cone_.size()));
          cone_.push_back(id);
        });
  }
  return cone_.size() <= most;
}

bool Proposer::settle(Id before, Id after, const Rule& rule) {
  if (prover_.samples().where_different(before, after) != 0) return false;
  if (algebra_.find(before) == algebra_.find(after)) return true;
  if (!confirm(before, after, rule.name)) return false;
  improved_ |= algebra_.find(before) != before;
  return true;
}

bool Proposer::substitute(std::size_t at, Id replacement, Id parent, const Rule& rule) {
  images_ = cone_;
  images_[at] = replacement;
  SmallVector<Id> children;
  for (std::size_t place = at + 1; place < cone_.size() && !budget_.exhausted(); ++place) {
    const Id node = cone_[place];
    children.clear();
    for (const Id child : algebra_.children(node)) {
      const bool stays =
          places_[child] == kNoId || (places_[child] == at && parent != kNoId && parent != node);
      children.push_back(stays ? child : images_[places_[child]]);
    }
    if (std::ranges::equal(children, algebra_.children(node))) continue;
    budget_.spend(algebra_.take_work() + prover_.samples().take_work() / Samples::kValuesPerStep);
    const Id image = algebra_.with_children(node, as_span(children));
    if (!settle(node, image, rule)) images_[place] = image;
  }
  return improved_;
}

bool Proposer::try_replacement(std::size_t at, Id replacement, const Rule& rule) {
  const Id node = cone_[at];
  if (settle(node, replacement, rule)) return improved_;
  if (substitute(at, replacement, kNoId, rule)) return true;
  SmallVector<Id> parents;
  for (const Id user : std::span(cone_).subspan(at + 1)) {
    if (std::ranges::count(algebra_.children(user), node) > 0) parents.push_back(user);
  }
  return parents.size() > 1 && std::ranges::any_of(parents, [&](Id parent) {
           return substitute(at, replacement, parent, rule);
         });
}

/// Stops at the first change that makes a term smaller, as the cone is then out of date.
bool Proposer::improve() {
  improved_ = false;
  for (std::size_t at = cone_.size(); at-- > 0;) {
    const Id node = cone_[at];
    for (const Pattern& pattern : rewriter_.rulebook().proposals()) {
      if (!may_match(algebra_, pattern, node)) continue;
      const Meter meter = rewriter_.meter(*pattern.rule);
      Attempt attempt(*this, at, meter);
      if (match(algebra_, pattern, node, attempt, budget_)) return true;
    }
  }
  return false;
}

void Proposer::run(std::span<Id> roots, const Limits& limits) {
  const auto may_be_proposed = [&](Id root) {
    return std::ranges::any_of(rewriter_.rulebook().proposals(), [&](const Pattern& pattern) {
      return (pattern.below & ~algebra_.known(root).below) == 0;
    });
  };
  if (std::ranges::none_of(roots, may_be_proposed)) return;
  while (!budget_.exhausted() && gather_cone(roots, limits.proposal_nodes)) {
    prover_.samples().draw(limits.proposal_samples);
    if (!improve()) return;
    rewriter_.rebuild();
    for (Id& root : roots) root = algebra_.find(root);
  }
}

}  // namespace shapesat::rules
