#include "rules/rewrite/exploration.h"

namespace shapesat::rules {

/// Reports each match whose conditions hold and whose right side is news.
class Exploration::Collector final : public MatchListener {
 public:
  Collector(Exploration& owner, egraph::Search& search, const Meter& meter)
      : owner_(owner), search_(search), meter_(meter) {}

  Id partner(Id term) override { return owner_.rewriter_.rewrite(term); }

  bool found(Bindings& bindings) override {
    if (search_.is_known()) return false;
    meter_.tried();
    const Algebra& algebra = owner_.algebra_;
    SmallVector<Method> methods;
    if (!owner_.rewriter_.conditions_hold(bindings, methods)) return false;
    const Id right = bindings.build_side(bindings.pattern().right_recipe);
    if (algebra.find(right) == algebra.find(bindings.root())) return false;
    const Id left = bindings.build_side(bindings.pattern().left_recipe);
    if (bindings.pattern().must_shrink) {
      const std::uint32_t size = algebra.known(owner_.rewriter_.rewrite(right)).size;
      if (size >= algebra.known(algebra.find(bindings.root())).size) return false;
    }
    owner_.recorder_.rule(bindings, left, right, as_span(methods));
    meter_.succeeded();
    return search_.found(left, right);
  }

 private:
  Exploration& owner_;
  egraph::Search& search_;
  const Meter& meter_;
};

void Exploration::match(std::size_t rule, Id node, egraph::Search& search) {
  const Pattern& pattern = patterns_[rule];
  if (!pattern.picks_members && search.is_known()) return;
  const Meter meter = rewriter_.meter(*pattern.rule);
  Collector collector(*this, search, meter);
  rules::match(algebra_, pattern, node, collector, budget_, &search);
}

}  // namespace shapesat::rules
