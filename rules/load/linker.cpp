#include "rules/load/linker.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "rules/load/rule_builder.h"
#include "rules/load/scope.h"
#include "rules/text/stack.h"

namespace shapesat::rules {
namespace {

using Kind = Declaration::Kind;

/// The terms that one node of the syntax can become, with its conversions or as a power.
constexpr std::size_t kTermsPerNode = 2;

/// Functions have one set of names, and rules and templates another. Standard names are free.
void check_names(std::span<const Declaration> declarations, const RuleSet& set) {
  std::unordered_map<std::string_view, const Place*> functions;
  std::unordered_map<std::string_view, const Place*> others;
  const auto take = [&](const auto& declared, auto& names) {
    for (const auto& old : declared) {
      if (!set.is_standard(old.place)) names.emplace(old.name, &old.place);
    }
  };
  take(set.definitions, functions);
  take(set.rules, others);
  take(set.templates, others);
  for (const Declaration& declaration : declarations) {
    if (declaration.kind == Kind::Function) continue;
    const std::string& name = declaration.name;
    const bool is_function = declaration.kind == Kind::Definition;
    if (is_function && (name == "min" || name == "max" || name == "abs" || is_guard_name(name))) {
      throw Error(declaration.place, fmt::format("`{}` is built in; choose another name", name));
    }
    const auto [first, is_new] =
        (is_function ? functions : others).emplace(name, &declaration.place);
    if (!is_new) {
      throw Error(declaration.place,
                  fmt::format("`{}` is already declared at {}", name, to_string(*first->second)));
    }
    if (functions.size() + others.size() > kMaxDeclarations) {
      throw Error(declaration.place,
                  fmt::format("more than the limit of {} declarations", kMaxDeclarations));
    }
  }
}

/// Takes out the standard rules and templates whose names `declarations` take.
void remove_shadowed(std::span<const Declaration> declarations, RuleSet& set) {
  const auto is_shadowed = [&](const auto& old) {
    return set.is_standard(old.place) &&
           std::ranges::any_of(declarations, [&](const Declaration& declaration) {
             return (declaration.kind == Kind::Rule || declaration.kind == Kind::Template) &&
                    declaration.name == old.name;
           });
  };
  std::erase_if(set.rules, [&](const Rule& old) {
    return old.kind != Rule::Kind::Identity && is_shadowed(old);
  });
  std::erase_if(set.templates, is_shadowed);
}

void bind_parameters(const Declaration& declaration, Scope& scope, const Terms& terms) {
  for (const Expr& parameter : declaration.parameters) {
    if (terms.find_variable(parameter.text)) {
      scope.fail(parameter.offset, fmt::format("two parameters are named `{}`", parameter.text));
    }
    scope.bind(parameter);
  }
}

class Linker {
 public:
  Linker(std::span<const Declaration> declarations, RuleSet& set) : set_(set) {
    for (const Declaration& declaration : declarations) {
      if (declaration.kind == Kind::Definition) waiting_.emplace(declaration.name, &declaration);
    }
  }

  void add(const Declaration& declaration) {
    if (declaration.kind == Kind::Definition) {
      define(declaration.name);
      return;
    }
    if (declaration.kind == Kind::Function) return add_function(declaration);
    check_size(declaration);
    if (declaration.kind == Kind::Rule) {
      set_.rules.push_back(build_rule(declaration, set_));
    } else {
      add_template(declaration);
    }
  }

 private:
  /// Builds the `def` of this name, after those that it calls, if it is still waiting.
  void define(std::string_view name) {
    const auto found = waiting_.find(name);
    if (found == waiting_.end()) return;
    const Declaration& declaration = *found->second;
    check_no_cycle(declaration);
    check_stack(declaration.place.source, declaration.place.offset);
    open_.push_back(&declaration);
    for (const std::string_view callee : callees(declaration.left)) define(callee);
    open_.pop_back();
    check_size(declaration);
    Definition definition{declaration.name, {}, kNoTerm, declaration.place, declaration.text};
    Scope scope(declaration, set_, definition.terms);
    bind_parameters(declaration, scope, definition.terms);
    definition.body = scope.read(declaration.left, fmt::format("not a parameter of `{}`", name));
    set_.definitions.push_back(std::move(definition));
    waiting_.erase(name);
  }

  static std::vector<std::string_view> callees(const Expr& body) {
    std::vector<std::string_view> names;
    for (std::vector<const Expr*> pending{&body}; !pending.empty();) {
      const Expr& expr = *pending.back();
      pending.pop_back();
      if (expr.kind == Expr::Kind::Call) names.emplace_back(expr.text);
      for (const Expr& operand : expr.operands) pending.push_back(&operand);
    }
    return names;
  }

  void check_no_cycle(const Declaration& declaration) const {
    if (open_.size() == kMaxForwardCalls) {
      throw Error(declaration.place,
                  fmt::format("more than the limit of {} `def`s each call a later "
                              "one; declare them before they are used",
                              kMaxForwardCalls));
    }
    std::string cycle;
    for (auto step = std::ranges::find(open_, &declaration); step != open_.end(); ++step) {
      cycle += (*step)->name + " -> ";
    }
    if (cycle.empty()) return;
    throw Error(declaration.place,
                fmt::format("`{0}` is recursive ({1}{0}), which a `def` cannot be",
                            declaration.name, cycle));
  }

  /// Estimates the size before anything is built, and defines what the expression calls.
  std::size_t expanded_size(const Expr& expr) {
    std::size_t size = kTermsPerNode;
    if (expr.kind == Expr::Kind::Call) {
      define(expr.text);
      if (const Definition* callee = set_.resolve_call(expr.text)) size += callee->terms.count();
    }
    for (const Expr& operand : expr.operands) {
      if (size <= kMaxDeclarationTerms) size += expanded_size(operand);
    }
    return size;
  }

  void check_size(const Declaration& declaration) {
    std::size_t size = expanded_size(declaration.left) + expanded_size(declaration.right);
    if (declaration.condition) size += expanded_size(*declaration.condition);
    for (const Expr& lemma : declaration.lemmas) {
      if (size > kMaxDeclarationTerms) break;
      const Rule* rule = set_.find_rule(lemma.text);
      size += expanded_size(lemma) + (rule != nullptr ? rule->terms.count() : 0);
    }
    if (size > kMaxDeclarationTerms) {
      throw Error(declaration.place, fmt::format("`{}` expands to more than the limit of {} terms",
                                                 declaration.name, kMaxDeclarationTerms));
    }
    if ((total_size_ += size) > kMaxTotalTerms) {
      throw Error(
          declaration.place,
          fmt::format("the declarations up to here expand to more than the limit of {} terms",
                      kMaxTotalTerms));
    }
  }

  void add_function(const Declaration& declaration) {
    const std::optional<FunctionType> type =
        function_type(declaration.left, declaration.place.source);
    if (!type || type->result != Sort::Int) {
      throw Error(declaration.place,
                  "a rule is about functions of any sign, as in `f: Callable[[int], int]`");
    }
    set_.functions.push_back({declaration.name, type->parameters, declaration.place});
  }

  void add_template(const Declaration& declaration) {
    Template form{declaration.name, {}, declaration.parameters.size(), kNoTerm, declaration.place,
                  declaration.text};
    Scope scope(declaration, set_, form.terms);
    bind_parameters(declaration, scope, form.terms);
    form.body = scope.bind(declaration.left);
    set_.templates.push_back(std::move(form));
  }

  RuleSet& set_;
  std::unordered_map<std::string_view, const Declaration*> waiting_;
  /// The `def`s being built, outermost first.
  std::vector<const Declaration*> open_;
  std::size_t total_size_ = 0;
};

}  // namespace

std::size_t add_declarations(std::span<const Declaration> declarations, RuleSet& set) {
  check_names(declarations, set);
  remove_shadowed(declarations, set);
  const std::size_t first = set.rules.size();
  set.rules.reserve(first + declarations.size());
  Linker linker(declarations, set);
  for (const Declaration& declaration : declarations) linker.add(declaration);
  return first;
}

}  // namespace shapesat::rules
