#include "rules/rewrite/saturator.h"

#include "rules/rewrite/matcher.h"

namespace shapesat::rules {

/// Keeps each match whose conditions hold and whose right side is news.
class Saturator::Collector final : public MatchListener {
 public:
  Collector(Saturator& saturator, std::vector<Equality>& matches, std::size_t limit,
            const Meter& meter)
      : saturator_(saturator), matches_(matches), limit_(limit), meter_(meter) {}

  Id partner(Id term) override { return saturator_.rewriter_.rewrite(term); }

  bool found(Bindings& bindings) override {
    meter_.tried();
    const Algebra& algebra = saturator_.algebra_;
    SmallVector<Method> methods;
    if (!saturator_.rewriter_.conditions_hold(bindings, methods)) return false;
    const Id right = bindings.build_side(bindings.pattern().right_recipe);
    if (algebra.find(right) == algebra.find(bindings.root())) return false;
    const Id left = bindings.build_side(bindings.pattern().left_recipe);
    if (bindings.pattern().must_shrink) {
      const std::uint32_t size = algebra.known(saturator_.rewriter_.rewrite(right)).size;
      if (size >= algebra.known(algebra.find(bindings.root())).size) return false;
    }
    saturator_.recorder_.rule(bindings, left, right, as_span(methods));
    meter_.succeeded();
    matches_.push_back({left, right});
    return matches_.size() > limit_;
  }

 private:
  Saturator& saturator_;
  std::vector<Equality>& matches_;
  std::size_t limit_;
  const Meter& meter_;
};

void Saturator::gather_live_nodes() {
  const Graph& graph = algebra_.graph();
  live_.clear();
  reached_.clear();
  const auto reach = [&](Id id) {
    id = graph.find(id);
    if (reached_[id] || graph.children(id).empty() || live_.size() >= most_live_) return;
    reached_.set(id, true);
    graph.any_member(id, [&](Id member) {
      live_.push_back(member);
      return false;
    });
  };
  for (const Id root : roots_) reach(root);
  std::size_t next = 0;
  while (next < live_.size()) {
    for (const Id child : graph.children(live_[next++])) reach(child);
  }
}

std::size_t Saturator::search(std::size_t rule, std::size_t limit) {
  const Pattern& pattern = rewriter_.rulebook().exploring()[rule];
  matches_[rule].clear();
  const Meter meter = rewriter_.meter(*pattern.rule);
  Collector collector(*this, matches_[rule], limit, meter);
  for (const Id node : live_) {
    if (!may_match(algebra_, pattern, node)) continue;
    if (match(algebra_, pattern, node, collector, budget_)) break;
  }
  return matches_[rule].size();
}

bool Saturator::apply(std::size_t rule) {
  const std::size_t classes = algebra_.graph().class_count();
  const Id nodes = algebra_.graph().node_count();
  for (const Equality& equality : matches_[rule])
    merged_ |= rewriter_.unite(equality.left, equality.right);
  return classes != algebra_.graph().class_count() || nodes != algebra_.graph().node_count();
}

/// Most equalities only add a member, which the directed rules lead back to its class. Parents
/// need repair only after two classes have merged.
void Saturator::rebuild() {
  if (std::exchange(merged_, false)) {
    for (Id& root : roots_) root = rewriter_.refresh(root);
  }
  gather_live_nodes();
}

egraph::StopReason Saturator::run(std::span<Id> roots, const egraph::RunLimits& limits) {
  roots_ = roots;
  first_node_ = algebra_.graph().node_count();
  most_live_ = limits.nodes;
  merged_ = false;
  matches_.resize(rule_count());
  gather_live_nodes();
  return runner_.run(*this, limits, budget_);
}

}  // namespace shapesat::rules
