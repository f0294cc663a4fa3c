#include "rules/rewrite/bindings.h"

#include <algorithm>

#include "rules/limits.h"

namespace shapesat::rules {
namespace {

SmallVector<Id> without(std::span<const Id> items, std::size_t index) {
  SmallVector<Id> others;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (i != index) others.push_back(items[i]);
  }
  return others;
}

}  // namespace

std::optional<std::int64_t> Bindings::number(Register source) const {
  const Binding& binding = registers_[source];
  if (binding.form == Binding::Form::Number) return binding.number;
  if (binding.form != Binding::Form::Node || algebra_->kind(binding.id) != Kind::Int)
    return std::nullopt;
  return algebra_->value(binding.id);
}

Id Bindings::materialize(Register source) {
  const Binding binding = registers_[source];
  Id id = kNoId;
  switch (binding.form) {
    case Binding::Form::Number:
      return algebra_->integer(binding.number);
    case Binding::Form::OtherOperands:
      id = algebra_->with_children(binding.id,
                                   as_span(without(algebra_->children(binding.id), binding.index)));
      break;
    case Binding::Form::OtherFactors:
      id = algebra_->affine(
          algebra_->monomial(as_span(without(algebra_->children(binding.id), binding.index))),
          binding.number, 0);
      break;
    case Binding::Form::Negation:
      id = algebra_->negation(binding.id);
      break;
    default: {
      Linear sum;
      accumulate_register(sum, source, 1);
      id = algebra_->sum(sum);
    }
  }
  registers_[source] = Binding::node(id);
  return id;
}

void Bindings::accumulate_register(Linear& sum, Register source, std::int64_t weight) {
  const Binding& binding = registers_[source];
  if (binding.form == Binding::Form::Number) {
    sum.constant = checked_add(sum.constant, checked_mul(binding.number, weight));
  } else if (binding.form == Binding::Form::OtherSummands) {
    const std::span<const Id> terms = algebra_->children(binding.id);
    const std::span<const std::int64_t> weights = algebra_->weights(binding.id);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      if (i != binding.index) sum.summands.push_back({terms[i], checked_mul(weights[i], weight)});
    }
    if (binding.index == Binding::kConstant) return;
    sum.constant = checked_add(sum.constant, checked_mul(algebra_->value(binding.id), weight));
  } else {
    algebra_->accumulate(sum, term(source), weight);
  }
}

std::optional<std::int64_t> Bindings::number_of(RecipeId recipe) const {
  const Recipe& how = pattern_->recipes[recipe];
  if (how.form == Recipe::Form::Bound) return number(static_cast<Register>(how.number));
  if (how.form == Recipe::Form::Sum && how.parts.empty()) return how.number;
  return std::nullopt;
}

void Bindings::accumulate_parts(Linear& sum, const Recipe& recipe, std::int64_t weight) {
  sum.constant = checked_add(sum.constant, checked_mul(recipe.number, weight));
  for (const Recipe::Part& part : recipe.parts)
    accumulate(sum, part.recipe, checked_mul(part.weight, weight));
}

void Bindings::accumulate(Linear& sum, RecipeId recipe, std::int64_t weight) {
  const Recipe& how = pattern_->recipes[recipe];
  if (how.form == Recipe::Form::Bound)
    return accumulate_register(sum, static_cast<Register>(how.number), weight);
  if (how.form == Recipe::Form::Sum) return accumulate_parts(sum, how, weight);
  if (how.op == Op::Mul) {
    for (const std::size_t side : {0U, 1U}) {
      if (const auto factor = number_of(how.parts[side].recipe)) {
        return accumulate(sum, how.parts[1 - side].recipe, checked_mul(weight, *factor));
      }
    }
  }
  algebra_->accumulate(sum, build(recipe), weight);
}

Id Bindings::build(RecipeId recipe) {
  const Recipe& how = pattern_->recipes[recipe];
  if (how.form == Recipe::Form::Bound) return term(static_cast<Register>(how.number));
  if (how.form == Recipe::Form::Truth) return algebra_->boolean(how.number != 0);
  if (how.form == Recipe::Form::Apply) {
    std::array<Id, 3> operands{kNoId, kNoId, kNoId};
    for (std::size_t i = 0; i < how.parts.size(); ++i) operands[i] = build(how.parts[i].recipe);
    return algebra_->apply(how.op, operands[0], operands[1], operands[2]);
  }
  Linear sum;
  accumulate_parts(sum, how);
  if (how.form == Recipe::Form::Sum) return algebra_->sum(sum);
  if (how.op == Op::Ge) return algebra_->non_negative(sum);
  return how.op == Op::Eq ? algebra_->zero(sum) : algebra_->negation(algebra_->zero(sum));
}

Id Bindings::build_side(RecipeId side) {
  const Id built = build(side);
  const std::optional<Register> rest = pattern_->rest;
  if (!rest || registers_[*rest].form == Binding::Form::Nothing) return built;
  return algebra_->apply(pattern_->rest_op, built, term(*rest));
}

bool Bindings::is_true(const Pattern::Test& test) {
  if (test.kind == Guard::Kind::Small)
    return algebra_->known(build(test.arguments[0])).size <= kLargestSmallTerm;
  if (test.kind == Guard::Kind::FitsInt64) {
    const Interval range = algebra_->known(build(test.arguments[0])).range;
    return fits_int64(range.low) && fits_int64(range.high);
  }
  if (test.kind == Guard::Kind::Narrow) {
    const Interval range = algebra_->known(build(test.arguments[0])).range;
    if (!fits_int64(range.low) || !fits_int64(range.high)) return false;
    const std::optional<std::int64_t> number = number_of(test.arguments[1]);
    const Interval limit =
        number ? Interval::exactly(*number) : algebra_->known(build(test.arguments[1])).range;
    return range.high - range.low < std::max(limit.low, -limit.high);
  }
  if (test.kind == Guard::Kind::Related) {
    const Id first = build(test.arguments[0]);
    return algebra_->share_leaf(first, build(test.arguments[1]));
  }
  Linear sum;
  for (const RecipeId argument : test.arguments) accumulate(sum, argument);
  const std::size_t apart = sum.summands.size();
  sum.tidy();
  return test.kind == Guard::Kind::Literal ? sum.summands.empty() : sum.summands.size() < apart;
}

bool Bindings::passes_tests() {
  return std::ranges::all_of(std::span(pattern_->tests).subspan(pattern_->early_tests),
                             [&](const Pattern::Test& test) { return passes(test); });
}

}  // namespace shapesat::rules
