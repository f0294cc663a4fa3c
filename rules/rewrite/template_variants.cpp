#include "rules/rewrite/template_variants.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "rules/limits.h"

namespace shapesat::rules {
namespace {

using Role = TemplateVariant::Role;

class Expander {
 public:
  explicit Expander(const Template& origin) : origin_(origin), terms_(origin.terms) {
    if (origin.parameters != 1) fail("must have one parameter");
    if (terms_.variables().size() > kMostTemplateUnknowns + 1)
      fail("has too many literals to solve for");
    // The whole template is the largest variant, so this checks them all.
    static_cast<void>(variant(origin.body));
  }

  /// The term with each subset of its optional literals.
  std::vector<TermId> variants(TermId id) {
    const Term term = terms_[id];
    if (arity(term.op) == 0) return {id};
    std::array<std::vector<TermId>, 3> choices{{{kNoTerm}, {kNoTerm}, {kNoTerm}}};
    std::ranges::transform(term.operands(), choices.begin(),
                           [&](TermId operand) { return variants(operand); });
    std::vector<TermId> all;
    const bool commutes =
        term.op == Op::Add || term.op == Op::Mul || term.op == Op::Min || term.op == Op::Max;
    if ((commutes || term.op == Op::Sub || term.op == Op::Div) && is_unknown(term.args[1])) {
      all = choices[0];
    } else if (commutes && is_unknown(term.args[0])) {
      all = choices[1];
    }
    for (const TermId a : choices[0]) {
      for (const TermId b : choices[1]) {
        for (const TermId c : choices[2]) all.push_back(terms_.apply(term.op, a, b, c));
      }
    }
    return all;
  }

  TemplateVariant variant(TermId body) {
    variant_ = {.origin = &origin_, .is_bool = terms_[body].is_bool};
    names_.clear();
    add(body, Role::Solved);
    for (TemplateVariant::Node& node : variant_.nodes) {
      node.open = node.unknown >= 0 &&
                  variant_.unknowns[static_cast<std::size_t>(node.unknown)] == Role::Solved;
      for (std::size_t i = 0; i < arity(node.op); ++i)
        node.open |= variant_.nodes[node.operands[i]].open;
    }
    variant_.size = terms_.size({&body, 1});
    return variant_;
  }

 private:
  [[noreturn]] void fail(std::string_view why) const {
    throw Error(origin_.place, fmt::format("the template {} {}", origin_.name, why));
  }

  [[nodiscard]] bool is_unknown(TermId id) const {
    return terms_[id].op == Op::Var && terms_[id].value != 0;
  }

  [[nodiscard]] bool has_solved_since(std::size_t unknown) const {
    return std::ranges::count(std::span(variant_.unknowns).subspan(unknown), Role::Solved) > 0;
  }

  int unknown_of(TermId id, Role role) {
    const auto known = std::ranges::find(names_, id);
    const auto index = static_cast<std::size_t>(known - names_.begin());
    if (known == names_.end()) {
      names_.push_back(id);
      variant_.unknowns.push_back(role);
    } else if (variant_.unknowns[index] == Role::Solved) {
      variant_.unknowns[index] = role == Role::Solved ? Role::Level : role;
    }
    return static_cast<int>(index);
  }

  /// `role` is what a literal in this place would have. Returns the node's index.
  std::size_t add(TermId id, Role role) {
    const Term term = terms_[id];
    TemplateVariant::Node node{.op = term.op == Op::Bool ? Op::Int : term.op,
                               .is_bool = term.is_bool,
                               .number = term.value};
    if (is_unknown(id)) node = {.op = Op::Int, .unknown = unknown_of(id, role)};
    const std::size_t first_unknown = variant_.unknowns.size();
    // A lone literal goes last, so that it can be told whether the other operand is open.
    const std::size_t start = arity(term.op) == 2 && is_unknown(term.args[0]) ? 1 : 0;
    for (std::size_t i = 0; i < arity(term.op); ++i) {
      const std::size_t place = (i + start) % arity(term.op);
      node.operands[place] =
          add(term.args[place], role_of(term, place, role, has_solved_since(first_unknown)));
    }
    if (variant_.nodes.size() == kMostTemplateNodes)
      fail(fmt::format("has more than the limit of {} terms", kMostTemplateNodes));
    variant_.nodes.push_back(node);
    return variant_.nodes.size() - 1;
  }

  [[nodiscard]] Role role_of(const Term& parent, std::size_t place, Role role,
                             bool sibling_is_open) const {
    const bool is_scale = (parent.op == Op::Mul && is_unknown(parent.args[place])) ||
                          (is_division(parent.op) && place == 1);
    if (is_scale) return Role::Scale;
    if (role != Role::Solved) return role;
    switch (parent.op) {
      case Op::Add:
      case Op::Sub:
        return sibling_is_open ? Role::Level : role;
      case Op::Mul:
        return is_unknown(parent.args[1 - place]) ? role : Role::Threshold;
      case Op::Div:
        return is_unknown(parent.args[1]) ? role : Role::Threshold;
      case Op::If:
        return place == 0 ? Role::Threshold : role;
      case Op::Min:
      case Op::Max:
        return role;
      default:
        return Role::Threshold;
    }
  }

  const Template& origin_;
  Terms terms_;
  TemplateVariant variant_;
  std::vector<TermId> names_;
};

std::vector<std::int64_t> key_of(const TemplateVariant& variant) {
  std::vector<std::int64_t> key;
  for (const TemplateVariant::Node& node : variant.nodes) {
    key.insert(key.end(), {static_cast<std::int64_t>(node.op), node.unknown, node.number,
                           static_cast<std::int64_t>(node.operands[0])});
  }
  return key;
}

}  // namespace

std::vector<TemplateVariant> variants_of(std::span<const Template> templates) {
  std::vector<TemplateVariant> variants;
  std::set<std::vector<std::int64_t>> seen;
  for (const Template& origin : templates) {
    Expander expander(origin);
    for (const TermId body : expander.variants(origin.body)) {
      TemplateVariant variant = expander.variant(body);
      if (seen.insert(key_of(variant)).second) variants.push_back(std::move(variant));
    }
  }
  std::ranges::stable_sort(variants, {}, &TemplateVariant::size);
  return variants;
}

}  // namespace shapesat::rules
