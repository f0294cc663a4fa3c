// Replaces a term in one variable by the smallest template that is proved equal to it.
#pragma once

#include <functional>
#include <vector>

#include "rules/guess/guesser.h"
#include "rules/guess/template_solver.h"

namespace shapesat::rules {

class Fitter : public Guesser {
 public:
  using Guesser::Guesser;

  void reset(bool statistics);
  /// Lets every term be tried again.
  void set_effort(Effort effort) {
    effort_ = effort;
    tried_.clear();
  }

  /// The root of the class of `id`, which must be rewritten, after any fit has joined it.
  Id fit(Id id);
  /// The same for a term in several variables that depends on them only through `parameter`, the
  /// class of the plain term `base`. `build` gives the term over a leaf that stands for `base`, or
  /// `kNoId`.
  Id fit_over(Id id, Id parameter, TermId base, const std::function<Id(Id leaf)>& build);
  [[nodiscard]] bool is_enabled() const { return limits_of(effort_).searches; }

  /// One for each template that was tried, if statistics are on.
  [[nodiscard]] std::vector<Tally> tallies() const;

 private:
  Id instance(const TemplateVariant& variant, Id parameter, std::span<const std::int64_t> unknowns);
  [[nodiscard]] bool is_first_try(Id id) { return !tried_.set(id, true); }
  /// Tries the variants of fewer than `size` operators.
  void try_variants(Id id, std::size_t size);
  bool try_variant(const TemplateVariant& variant, Id id);

  TemplateSolver solver_;
  Effort effort_ = Effort::Default;
  egraph::IdMap<bool> tried_;
  std::vector<Tally> tallies_;
};

}  // namespace shapesat::rules
