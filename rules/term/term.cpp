#include "rules/term/term.h"

#include <algorithm>
#include <functional>
#include <limits>

namespace shapesat::rules {
namespace {

std::uint64_t hash_of(std::string_view name) { return std::hash<std::string_view>{}(name); }

std::uint64_t hash_of(const Term& term) {
  std::uint64_t hash = egraph::mix(static_cast<std::uint64_t>(term.op) << 32U, term.args[0]);
  hash = egraph::mix(hash, (std::uint64_t{term.args[1]} << 32U) | term.args[2]);
  return egraph::mix(hash, static_cast<std::uint64_t>(term.value));
}

/// Visits each term below `roots` once, while `visit` returns true. Marks are reused, so the cost
/// follows what is reached and not the size of the graph.
template <class Visit>
void walk(const Terms& terms, std::span<const TermId> roots, Visit&& visit) {
  thread_local std::vector<std::uint64_t> marks;
  thread_local std::vector<TermId> stack;
  thread_local std::uint64_t round = 0;
  ++round;
  if (marks.size() < terms.count()) marks.resize(terms.count() * 2);
  stack.assign(roots.begin(), roots.end());
  while (!stack.empty()) {
    const TermId id = stack.back();
    stack.pop_back();
    if (marks[id] == round) continue;
    marks[id] = round;
    if (!visit(id)) return;
    for (const TermId operand : terms[id].operands()) stack.push_back(operand);
  }
}

}  // namespace

TermId Terms::intern(const Term& term) {
  const std::uint64_t hash = hash_of(term);
  const TermId known = term_index_.find(hash, [&](TermId id) {
    const Term& other = terms_[id];
    return other.op == term.op && other.args == term.args && other.value == term.value;
  });
  if (known != kNoTerm) return known;
  const auto id = static_cast<TermId>(terms_.size());
  terms_.push_back(term);
  term_index_.insert(hash, id);
  return id;
}

void Terms::truncate(std::size_t count) {
  for (; terms_.size() > count; terms_.pop_back()) {
    term_index_.erase(hash_of(terms_.back()), static_cast<TermId>(terms_.size() - 1));
    if (terms_.back().op != Op::Var) continue;
    variable_index_.erase(hash_of(variables_.back().name),
                          static_cast<egraph::Id>(variables_.size() - 1));
    variables_.pop_back();
  }
}

TermId Terms::integer(std::int64_t value) { return intern({.op = Op::Int, .value = value}); }

TermId Terms::boolean(bool value) {
  return intern({.op = Op::Bool, .is_bool = true, .value = value ? 1 : 0});
}

std::optional<TermId> Terms::find_variable(std::string_view name) const {
  const egraph::Id index =
      variable_index_.find(hash_of(name), [&](egraph::Id i) { return variables_[i].name == name; });
  if (index == egraph::kNoId) return std::nullopt;
  return variables_[index].term;
}

TermId Terms::variable(std::string_view name, Sort sort, std::size_t parameters) {
  if (const auto known = find_variable(name)) return *known;
  const auto index = static_cast<egraph::Id>(variables_.size());
  const TermId id = intern({.op = Op::Var, .is_bool = sort == Sort::Bool, .value = index});
  variable_index_.insert(hash_of(name), index);
  variables_.push_back({std::string(name), sort, id, parameters});
  return id;
}

TermId Terms::call(TermId function, std::span<const TermId> arguments) {
  for (const TermId& argument : arguments) {
    function = apply(&argument == &arguments.back() ? Op::Call : Op::Partial, function, argument);
  }
  return function;
}

TermId Terms::as_number(TermId id) {
  if (!terms_[id].is_bool) return id;
  const TermId one = integer(1);
  return apply(Op::If, id, one, integer(0));
}

TermId Terms::as_condition(TermId id) {
  return terms_[id].is_bool ? id : apply(Op::Ne, id, integer(0));
}

bool Terms::may_itself_fail(const Term& term) const {
  if (about(term.op).fails == Fails::Never) return false;
  const Term& last = terms_[term.operands().back()];
  return last.op != Op::Int || fails_at(term.op, last.value);
}

TermId Terms::success_condition(TermId id) {
  const Term term = terms_[id];
  if (!may_itself_fail(term)) return kNoTerm;
  const TermId last = term.operands().back();
  if (about(term.op).fails == Fails::AtZero) return as_condition(last);
  const TermId is_natural = apply(Op::Ge, last, integer(0));
  return apply(Op::And, is_natural, apply(Op::Le, last, integer(kLargestShift)));
}

TermId Terms::apply(Op op, TermId a, TermId b, TermId c) {
  Term term{.op = op, .args = {a, b, c}};
  const std::span<TermId> args(term.args.data(), arity(op));
  const Sorts sorts = about(op).sorts;
  if (sorts == Sorts::Logic) {
    for (TermId& arg : args) arg = as_condition(arg);
    term.is_bool = true;
  } else {
    if (sorts == Sorts::Choice) args[0] = as_condition(a);
    const std::span<TermId> values = args.subspan(sorts == Sorts::Choice ? 1 : 0);
    const bool on_bools = (sorts == Sorts::Choice || sorts == Sorts::Equality) &&
                          terms_[values[0]].is_bool && terms_[values[1]].is_bool;
    if (!on_bools) {
      for (TermId& value : values) value = as_number(value);
    }
    term.is_bool = on_bools || is_comparison(op);
  }
  const Term& last = terms_[args.back()];
  if (op == Op::Neg && last.op == Op::Int) {
    if (last.value != std::numeric_limits<std::int64_t>::min()) return integer(-last.value);
    // Printed with a second minus sign, it would be read as a literal beyond int64.
    return apply(Op::Sub, integer(0), args.back());
  }
  term.may_fail = may_itself_fail(term);
  for (const TermId arg : args) term.may_fail |= terms_[arg].may_fail;
  return intern(term);
}

std::vector<TermId> Terms::reached(std::span<const TermId> roots) const {
  std::vector<TermId> found;
  walk(*this, roots, [&](TermId id) {
    found.push_back(id);
    return true;
  });
  std::ranges::sort(found);
  return found;
}

std::size_t Terms::size(std::span<const TermId> roots) const {
  std::size_t operators = 0;
  walk(*this, roots, [&](TermId id) {
    operators += size_of(terms_[id].op);
    return true;
  });
  return operators;
}

std::size_t size_up_to(const Terms& terms, TermId root, std::size_t most) {
  std::size_t operators = 0;
  walk(terms, {&root, 1}, [&](TermId id) {
    operators += size_of(terms[id].op);
    return operators < most;
  });
  return std::min(operators, most);
}

std::vector<TermId> parts_of_call(const Terms& terms, TermId call) {
  std::vector<TermId> parts;
  for (; is_application(terms[call].op); call = terms[call].args[0]) {
    parts.push_back(terms[call].args[1]);
  }
  parts.push_back(call);
  std::ranges::reverse(parts);
  return parts;
}

bool has_operator(const Terms& terms, std::span<const TermId> roots, bool (*test)(Op)) {
  bool found = false;
  walk(terms, roots, [&](TermId id) {
    found = test(terms[id].op);
    return !found;
  });
  return found;
}

void transform(Terms& terms, std::span<TermId> roots,
               const std::function<TermId(TermId original, TermId rebuilt)>& change) {
  const std::vector<TermId> order = terms.reached(roots);
  std::vector<TermId> images;
  images.reserve(order.size());
  const auto image = [&](TermId id) {
    return images[static_cast<std::size_t>(std::ranges::lower_bound(order, id) - order.begin())];
  };
  for (const TermId id : order) {
    images.push_back(change(id, arity(terms[id].op) == 0 ? id : terms.over(terms[id], image)));
  }
  for (TermId& root : roots) root = image(root);
}

TermId Terms::import(const Terms& from, TermId root, std::span<const TermId> replacements) {
  const std::vector<TermId> order = from.reached({&root, 1});
  std::vector<TermId> copies;
  copies.reserve(order.size());
  for (const TermId id : order) {
    Term term = from[id];
    if (term.op == Op::Var) {
      const auto index = static_cast<std::size_t>(term.value);
      const bool replaced = index < replacements.size() && replacements[index] != kNoTerm;
      const Variable& original = from.variable_of(id);
      copies.push_back(replaced ? replacements[index]
                                : variable(original.name, original.sort, original.parameters));
    } else if (arity(term.op) == 0) {
      copies.push_back(intern(term));
    } else {
      for (TermId& arg : std::span(term.args.data(), arity(term.op))) {
        arg =
            copies[static_cast<std::size_t>(std::ranges::lower_bound(order, arg) - order.begin())];
      }
      copies.push_back(apply(term.op, term.args[0], term.args[1], term.args[2]));
    }
  }
  return copies.back();
}

}  // namespace shapesat::rules
