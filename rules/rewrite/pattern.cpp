#include "rules/rewrite/pattern.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "rules/algebra/checked.h"
#include "rules/limits.h"

namespace shapesat::rules {
namespace {

/// A number times some subpatterns, none of which is a sum, product or literal.
struct Product {
  std::int64_t weight = 1;
  std::vector<TermId> factors{};
};

struct Polynomial {
  std::int64_t constant = 0;
  std::vector<Product> products{};
};

Head head_for(Op op) {
  switch (op) {
    case Op::Div:
      return head_of(Kind::Div);
    case Op::Mod:
      return head_of(Kind::Mod);
    case Op::Min:
      return head_of(Kind::Min);
    case Op::Max:
    case Op::Abs:
      return head_of(Kind::Max);
    case Op::And:
      return head_of(Kind::And);
    case Op::Or:
      return head_of(Kind::Or);
    case Op::If:
      return head_of(Kind::If);
    default:
      return head_of(Kind::Table, op);
  }
}

bool divides(Op op) { return is_division(op) || truncates(op); }

bool is_arithmetic(Op op) {
  return op == Op::Neg || op == Op::Add || op == Op::Sub || op == Op::Mul;
}

class Compiler {
 public:
  Compiler(const Rule& rule, bool through_classes)
      : rule_(rule), terms_(rule.terms), through_classes_(through_classes) {}

  Pattern compile(TermId left, TermId right);

 private:
  [[noreturn]] void fail(std::string_view why) const {
    throw Error(rule_.place, fmt::format("{} cannot be matched: {}", rule_.name, why));
  }

  [[nodiscard]] Op op(TermId id) const { return terms_[id].op; }
  [[nodiscard]] bool is_free(TermId id) const { return op(id) == Op::Var && !bound_.contains(id); }
  [[nodiscard]] bool is_bound(TermId id) const {
    return !is_free(id) && std::ranges::all_of(terms_[id].operands(),
                                               [&](TermId operand) { return is_bound(operand); });
  }
  [[nodiscard]] bool is_literal(TermId id) const {
    return std::ranges::any_of(rule_.guards, [&](const Guard& guard) {
      return guard.kind == Guard::Kind::Literal && !guard.negated && guard.arguments[0] == id;
    });
  }
  [[nodiscard]] std::size_t uses(TermId variable, TermId in) const {
    std::size_t count = in == variable ? 1 : 0;
    for (const TermId operand : terms_[in].operands()) count += uses(variable, operand);
    return count;
  }
  void check_size() const;
  [[nodiscard]] bool suits_both_sorts(TermId left) const;

  RecipeId add(Recipe recipe) {
    pattern_.recipes.push_back(std::move(recipe));
    return static_cast<RecipeId>(pattern_.recipes.size() - 1);
  }
  RecipeId recipe_of_register(Register source) {
    return add({.form = Recipe::Form::Bound, .number = source});
  }
  RecipeId recipe(TermId id);
  RecipeId recipe(const Product& product);
  void add_to_sum(Recipe& sum, TermId id, std::int64_t weight);

  Register emit(View view, Register input, std::size_t outputs, std::int64_t argument = 0);
  void emit_early_tests();
  [[nodiscard]] bool is_left_to_test(const Guard& guard) const;
  void add_test(const Guard& guard);
  void note_operands(TermId dividend, TermId divisor);
  Register members(Register input);
  void need(Kind kind, int depth);

  void match(TermId id, Register input, int depth);
  void match_comparison(TermId id, Register input, int depth);
  void match_operands(TermId id, Register input, int depth);
  [[nodiscard]] Polynomial expand(TermId id) const;
  void match_sum(Polynomial sum, Register input, int depth, bool takes_rest);
  std::optional<Register> take_product(const Product& product, Register input, int depth,
                                       bool is_last);
  void match_free(const std::vector<Product>& free, Register input);
  void match_scaled(TermId variable, std::int64_t sign, Register input);

  const Rule& rule_;
  Terms terms_;
  bool through_classes_;
  Pattern pattern_;
  std::map<TermId, Register> bound_;
  std::vector<const Guard*> tested_;
  /// While a divisor is matched, the register of its dividend.
  Register dividend_ = 0;
};

void Compiler::check_size() const {
  std::vector<std::size_t> sizes;
  for (TermId id = 0; id < terms_.count(); ++id) {
    std::size_t size = 1;
    for (const TermId operand : terms_[id].operands()) size += sizes[operand];
    if (size > kLargestPatternTree)
      fail(fmt::format("it has more than the limit of {} terms", kLargestPatternTree));
    sizes.push_back(size);
  }
}

/// Truth values are among the integers, so a rule about integers holds for them too, if it does
/// nothing with its integers but choose among them.
bool Compiler::suits_both_sorts(TermId left) const {
  for (TermId id = 0; id < terms_.count(); ++id) {
    const Op used = op(id);
    if (used != Op::Var && used != Op::Bool && used != Op::Not && used < Op::And) return false;
  }
  return !terms_[left].is_bool;
}

void Compiler::add_to_sum(Recipe& sum, TermId id, std::int64_t weight) {
  const Term term = terms_[id];
  const auto is_number = [&](TermId operand) { return op(operand) == Op::Int; };
  if (term.op == Op::Int) {
    sum.number = checked_add(sum.number, checked_mul(term.value, weight));
  } else if (term.op == Op::Neg || term.op == Op::Add || term.op == Op::Sub) {
    if (term.op != Op::Neg) add_to_sum(sum, term.args[0], weight);
    add_to_sum(sum, term.operands().back(), term.op == Op::Add ? weight : checked_sub(0, weight));
  } else if (term.op == Op::Mul && std::ranges::any_of(term.operands(), is_number)) {
    const std::size_t number = is_number(term.args[0]) ? 0 : 1;
    add_to_sum(sum, term.args[1 - number], checked_mul(weight, terms_[term.args[number]].value));
  } else {
    sum.parts.push_back({recipe(id), weight});
  }
}

RecipeId Compiler::recipe(TermId id) {
  const Term term = terms_[id];
  if (const auto found = bound_.find(id); found != bound_.end())
    return recipe_of_register(found->second);
  if (term.op == Op::Var)
    fail(fmt::format("nothing gives `{}` a value", terms_.variable_of(id).name));
  if (term.op == Op::Bool) return add({.form = Recipe::Form::Truth, .number = term.value});
  Recipe built;
  if (is_comparison(term.op) && !terms_[term.args[0]].is_bool) {
    const std::int64_t sign = term.op == Op::Lt || term.op == Op::Le ? -1 : 1;
    built = {.form = Recipe::Form::Comparison,
             .op = term.op >= Op::Eq ? term.op : Op::Ge,
             .number = term.op == Op::Lt || term.op == Op::Gt ? -1 : 0};
    add_to_sum(built, term.args[0], sign);
    add_to_sum(built, term.args[1], -sign);
  } else if (term.op == Op::Int || (is_arithmetic(term.op) && term.op != Op::Mul)) {
    add_to_sum(built, id, 1);
  } else {
    built = {.form = Recipe::Form::Apply, .op = term.op};
    for (const TermId operand : term.operands()) built.parts.push_back({recipe(operand)});
  }
  return add(std::move(built));
}

/// A division among the factors is looked up as the rules would have left it.
RecipeId Compiler::recipe(const Product& product) {
  std::optional<RecipeId> total;
  for (const TermId factor : product.factors) {
    if (divides(op(factor)) && !bound_.contains(factor)) {
      const RecipeId raw = recipe(factor);
      bound_[factor] = emit(View::Partner, 0, 1, raw);
      pattern_.partners.push_back({factor, raw, bound_[factor]});
    }
    const RecipeId next = recipe(factor);
    total = total ? add({.form = Recipe::Form::Apply, .op = Op::Mul, .parts = {{*total}, {next}}})
                  : next;
  }
  if (!total) return add({.number = product.weight});
  return product.weight == 1 ? *total : add({.parts = {{*total, product.weight}}});
}

Register Compiler::emit(View view, Register input, std::size_t outputs, std::int64_t argument) {
  emit_early_tests();
  const auto output = static_cast<Register>(pattern_.register_count);
  pattern_.register_count += outputs;
  if (pattern_.register_count > kRegisters)
    fail(fmt::format("its left side has more than the limit of {} parts", kRegisters));
  pattern_.program.push_back({static_cast<std::uint8_t>(view), input, output, argument});
  return output;
}

/// `shrinks()` is the listener's to test, and a variable that must be a literal is matched as one.
bool Compiler::is_left_to_test(const Guard& guard) const {
  const bool is_matched =
      guard.kind == Guard::Kind::Literal && !guard.negated && op(guard.arguments[0]) == Op::Var;
  return !is_matched && guard.kind != Guard::Kind::Shrinks &&
         std::ranges::count(tested_, &guard) == 0;
}

void Compiler::add_test(const Guard& guard) {
  Pattern::Test test{guard.kind, guard.negated, {}};
  for (const TermId argument : guard.arguments) test.arguments.push_back(recipe(argument));
  pattern_.tests.push_back(std::move(test));
  tested_.push_back(&guard);
}

void Compiler::emit_early_tests() {
  const auto is_ready = [&](TermId argument) {
    return op(argument) == Op::Var && !is_free(argument);
  };
  for (const Guard& guard : rule_.guards) {
    if (!is_left_to_test(guard) || !std::ranges::all_of(guard.arguments, is_ready)) continue;
    add_test(guard);
    pattern_.program.push_back({static_cast<std::uint8_t>(View::Test), 0, 0,
                                static_cast<std::int64_t>(pattern_.early_tests++)});
  }
}

void Compiler::note_operands(TermId dividend, TermId divisor) {
  const auto is_symbolic = [&](const Guard& guard) {
    return guard.kind == Guard::Kind::Literal && guard.negated && guard.arguments[0] == divisor;
  };
  if (op(divisor) == Op::Int || is_literal(divisor)) pattern_.operands[1] = kinds(Kind::Int);
  if (std::ranges::any_of(rule_.guards, is_symbolic))
    pattern_.operands[1] &= static_cast<Kinds>(~kinds(Kind::Int));
  if (through_classes_ || !is_arithmetic(op(dividend))) return;
  // Only a sum has a summand that is scaled by a literal.
  const auto is_scaled = [&](const Product& product) {
    const auto is_weight = [&](TermId factor) { return factor != divisor && is_literal(factor); };
    return product.factors.size() == 2 && std::ranges::any_of(product.factors, is_weight);
  };
  const Polynomial sum = expand(dividend);
  if (sum.products.size() > 1 && std::ranges::any_of(sum.products, is_scaled) &&
      std::ranges::all_of(sum.products, [&](const Product& product) {
        return std::ranges::all_of(
            product.factors, [&](TermId factor) { return factor != divisor && is_free(factor); });
      })) {
    pattern_.operands[0] = kinds(Kind::Sum);
  }
}

Register Compiler::members(Register input) {
  if (!through_classes_ || input == 0) return input;
  for (egraph::Instruction& earlier : pattern_.program) {
    if (static_cast<View>(earlier.view) == View::Member) earlier.argument = 0;
  }
  pattern_.picks_members = true;
  return emit(View::Member, input, 1, 1);
}

void Compiler::need(Kind kind, int depth) {
  if (depth == 0) pattern_.roots |= kinds(kind);
  if (through_classes_ && (kind == Kind::Min || kind == Kind::Max)) return;
  // The factors of a sum at the root are taken as they are, and not from their classes.
  if (depth == 1 && (!through_classes_ || is_arithmetic(op(pattern_.left))))
    pattern_.near |= kinds(kind);
  pattern_.below |= kinds(kind);
}

/// `depth` counts the nodes above, sums and products aside unless they are the root.
void Compiler::match(TermId id, Register input, int depth) {
  const Term term = terms_[id];
  if (is_free(id)) {
    if (is_literal(id)) emit(View::Literal, input, 0);
    bound_[id] = input;
  } else if (is_bound(id) && depth > 0) {
    emit(View::Equal, input, 0, divides(term.op) ? recipe(Product{1, {id}}) : recipe(id));
  } else if (is_arithmetic(term.op)) {
    if (depth == 0) pattern_.roots = kinds(Kind::Sum, Kind::Product);
    match_sum(expand(id), members(input), std::max(depth, 1), depth == 0);
  } else if (divides(term.op) || is_shift(term.op) || is_application(term.op)) {
    need(kind_of(head_for(term.op)), depth);
    const Register parts = emit(View::Children, members(input), 2, head_for(term.op));
    if (depth == 0 && is_division(term.op)) note_operands(term.args[0], term.args[1]);
    dividend_ = divides(term.op) ? parts : 0;
    match(term.args[1], parts + 1, depth + 1);
    dividend_ = 0;
    match(term.args[0], parts, depth + 1);
  } else if (term.op == Op::If) {
    need(Kind::If, depth);
    const Register parts = emit(View::Choice, members(input), 3);
    match(term.args[1], parts + 1, depth + 1);
    match(term.args[2], parts + 2, depth + 1);
    match(term.args[0], parts, depth + 1);
  } else if (term.op == Op::Not) {
    if (depth == 0) pattern_.roots = kinds(Kind::Not, Kind::NonNegative);
    match(term.args[0], emit(View::Negated, input, 1), depth + 2);
  } else if (is_comparison(term.op)) {
    match_comparison(id, input, depth);
  } else if (term.op == Op::Abs) {
    match(terms_.apply(Op::Max, term.args[0], terms_.apply(Op::Neg, term.args[0])), input, depth);
  } else if (arity(term.op) == 0) {
    fail("its left side is a literal");
  } else {
    match_operands(id, input, depth);
  }
}

void Compiler::match_comparison(TermId id, Register input, int depth) {
  const auto [a, b, unused] = terms_[id].args;
  const Op comparison = op(id);
  if (comparison == Op::Ne)
    return match(terms_.apply(Op::Not, terms_.apply(Op::Eq, a, b)), input, depth);
  if (terms_[a].is_bool)
    return match(terms_.apply(Op::If, a, b, terms_.apply(Op::Not, b)), input, depth);
  const bool ascending = comparison == Op::Lt || comparison == Op::Le;
  Polynomial difference = expand(terms_.apply(Op::Sub, ascending ? b : a, ascending ? a : b));
  if (comparison == Op::Lt || comparison == Op::Gt)
    difference.constant = checked_sub(difference.constant, 1);
  need(comparison == Op::Eq ? Kind::Zero : Kind::NonNegative, depth);
  const Register operand = comparison == Op::Eq ? emit(View::EitherSign, members(input), 1)
                                                : emit(View::Children, members(input), 1,
                                                       static_cast<int>(Kind::NonNegative));
  match_sum(std::move(difference), members(operand), depth + 1, false);
}

void Compiler::match_operands(TermId id, Register input, int depth) {
  const Op gathering = op(id);
  std::vector<TermId> operands{id};
  for (std::size_t i = 0; i < operands.size();) {
    const Term term = terms_[operands[i]];
    if (term.op != gathering) {
      ++i;
      continue;
    }
    operands[i] = term.args[0];
    operands.insert(operands.begin() + static_cast<std::ptrdiff_t>(i) + 1, term.args[1]);
  }
  // A free variable comes last, to take the rest: if there is a choice, one that the result keeps.
  const auto rank = [&](TermId operand) {
    if (!is_free(operand) || is_literal(operand)) return 0;
    return uses(operand, pattern_.right) > 0 ? 2 : 1;
  };
  std::ranges::stable_sort(operands, {}, rank);
  const bool takes_rest = depth == 0 && rank(operands.back()) == 0;
  const bool interchangeable = operands.size() == 2 && rank(operands[0]) == 2;
  need(kind_of(head_for(gathering)), depth);
  Register rest = members(input);
  for (std::size_t i = 0; i + (takes_rest ? 0 : 1) < operands.size(); ++i) {
    View view = interchangeable ? View::OperandOrRest : View::Operand;
    if (i + 1 == operands.size()) view = View::LastOperand;
    const Register parts = emit(view, rest, 2, head_for(gathering));
    match(operands[i], parts, depth + 1);
    rest = parts + 1;
  }
  if (!takes_rest) return match(operands.back(), rest, depth + 1);
  pattern_.rest = rest;
  pattern_.rest_op = gathering;
}

Polynomial Compiler::expand(TermId id) const {
  const Term term = terms_[id];
  if (term.op == Op::Int) return {term.value};
  if (!is_arithmetic(term.op)) return {0, {{1, {id}}}};
  Polynomial left = term.op == Op::Neg ? Polynomial{} : expand(term.args[0]);
  Polynomial right = expand(term.operands().back());
  Polynomial result = term.op == Op::Mul ? Polynomial{} : left;
  if (term.op != Op::Mul) left = {term.op == Op::Add ? 1 : -1};
  left.products.push_back({left.constant});
  right.products.push_back({right.constant});
  for (const Product& a : left.products) {
    for (const Product& b : right.products) {
      Product product{checked_mul(a.weight, b.weight), a.factors};
      product.factors.insert(product.factors.end(), b.factors.begin(), b.factors.end());
      if (product.factors.empty()) {
        result.constant = checked_add(result.constant, product.weight);
      } else if (product.weight != 0) {
        result.products.push_back(std::move(product));
      }
    }
  }
  if (result.products.size() > kMostPatternProducts)
    fail(fmt::format("its left side multiplies out to more than the limit of {} summands",
                     kMostPatternProducts));
  return result;
}

/// Matches one product against a part of `input`, and returns the register with the rest. Nothing
/// if the product is a lone free variable, which must wait for the others.
std::optional<Register> Compiler::take_product(const Product& product, Register input, int depth,
                                               bool is_last) {
  Product known{product.weight};
  Product open;
  for (const TermId factor : product.factors)
    (is_bound(factor) ? known : open).factors.push_back(factor);
  if (open.factors.empty()) return emit(View::Remove, input, 1, recipe(known));

  const auto shaped =
      std::ranges::find_if(open.factors, [&](TermId factor) { return !is_free(factor); });
  if (shaped != open.factors.end()) {
    Product cofactor = product;
    cofactor.factors.erase(std::ranges::find(cofactor.factors, *shaped));
    const Register parts = emit(View::Factor, input, 3, head_for(op(*shaped)));
    // A literal cofactor is the cheaper test.
    if (cofactor.factors.empty()) emit(View::Equal, parts + 1, 0, recipe(cofactor));
    match(*shaped, parts, depth);
    if (!cofactor.factors.empty()) match_sum({0, {cofactor}}, parts + 1, depth + 1, false);
    return parts + 2;
  }
  const bool is_unit = known.factors.empty() && (known.weight == 1 || known.weight == -1);
  if (is_unit && open.factors.size() == 1) return std::nullopt;
  if (!is_unit || known.weight == -1) {
    const Register parts = emit(View::Multiples, input, 2, recipe(known));
    match_sum({0, {open}}, parts, depth + 1, false);
    return parts + 1;
  }
  // Several free factors: pick out the one that is a literal, is used most, or is dropped.
  const auto picked = std::ranges::max_element(open.factors, {}, [&](TermId factor) {
    return std::tuple(is_literal(factor), uses(factor, pattern_.left),
                      uses(factor, pattern_.right) == 0);
  });
  if (!is_last && open.factors.size() == 2 && is_literal(*picked)) {
    const Register parts = emit(View::Scaled, input, 3);
    bound_[*picked] = parts + 1;
    open.factors.erase(picked);
    match(open.factors[0], parts, depth + 1);
    return parts + 2;
  }
  const Register whole = is_last ? input : emit(View::Summand, input, 2);
  const Register parts = emit(View::Divisor, whole, 2, dividend_);
  match(*picked, parts, depth);
  open.factors.erase(picked);
  match_sum({0, {open}}, parts + 1, depth + 1, false);
  return is_last ? emit(View::Build, 0, 1, add({})) : static_cast<Register>(whole + 1);
}

void Compiler::match_scaled(TermId variable, std::int64_t sign, Register input) {
  if (sign < 0) input = emit(View::Build, 0, 1, add({.parts = {{recipe_of_register(input), -1}}}));
  match(variable, input, 1);
}

/// Shares `input` out among lone variables, each with weight 1 or -1.
void Compiler::match_free(const std::vector<Product>& free, Register input) {
  std::vector<Product> order = free;
  std::ranges::stable_sort(order, std::greater{}, [&](const Product& product) {
    return std::pair(is_literal(product.factors[0]), uses(product.factors[0], pattern_.left));
  });
  if (order.size() == 2 && order[0].weight != order[1].weight && !is_literal(order[0].factors[0])) {
    const Register parts = emit(View::Signs, input, 2);
    for (const Product& side : order) match(side.factors[0], parts + (side.weight > 0 ? 0 : 1), 1);
    return;
  }
  for (const Product& product : std::span(order).first(order.size() - 1)) {
    const Register parts =
        emit(is_literal(product.factors[0]) ? View::Constant : View::Summand, input, 2);
    match_scaled(product.factors[0], product.weight, parts);
    input = parts + 1;
  }
  match_scaled(order.back().factors[0], order.back().weight, input);
}

void Compiler::match_sum(Polynomial sum, Register input, int depth, bool takes_rest) {
  // Products with an operator of their own go first, as they bind the variables of the others.
  std::ranges::stable_partition(sum.products, [&](const Product& product) {
    return std::ranges::any_of(product.factors,
                               [&](TermId id) { return !is_free(id) && !is_bound(id); });
  });
  const bool is_alone = sum.products.size() == 1 && !takes_rest;
  if (is_alone && sum.constant != 0) {
    input = emit(View::Remove, input, 1, add({.number = std::exchange(sum.constant, 0)}));
  }
  std::vector<Product> free;
  for (const Product& product : sum.products) {
    if (const auto rest = take_product(product, input, depth, is_alone)) {
      input = *rest;
    } else {
      free.push_back(product);
    }
  }
  pattern_.takes_summands |= takes_rest && sum.products.size() - free.size() > 1;
  std::erase_if(free, [&](const Product& product) {
    if (is_free(product.factors[0])) return false;
    input = emit(View::Remove, input, 1, recipe(product));
    return true;
  });
  if (free.empty() && !takes_rest) {
    emit(View::Equal, input, 0, add({.number = sum.constant}));
    return;
  }
  if (sum.constant != 0) input = emit(View::Remove, input, 1, add({.number = sum.constant}));
  if (free.empty()) {
    pattern_.rest = input;
  } else {
    match_free(free, input);
  }
}

Pattern Compiler::compile(TermId left, TermId right) {
  check_size();
  pattern_.rule = &rule_;
  pattern_.left = left;
  pattern_.right = right;
  if (!suits_both_sorts(left)) pattern_.is_bool = terms_[left].is_bool;
  pattern_.brings_bits = has_operator(terms_, {&right, 1}, is_bit_operator) &&
                         !has_operator(terms_, {&left, 1}, is_bit_operator);
  if (op(left) == Op::Var) fail("its left side is a lone variable");
  try {
    match(left, 0, 0);
    pattern_.left_recipe = recipe(left);
    pattern_.right_recipe = recipe(right);
    for (const TermId condition : rule_.conditions)
      pattern_.conditions.push_back(recipe(condition));
    for (const Guard& guard : rule_.guards) {
      pattern_.must_shrink |= guard.kind == Guard::Kind::Shrinks && !guard.negated;
      if (is_left_to_test(guard)) add_test(guard);
    }
  } catch (const Overflow&) {
    fail("its literals multiply out to more than int64");
  }
  for (const Variable& variable : rule_.terms.variables()) {
    if (!bound_.contains(variable.term))
      fail(fmt::format("nothing gives `{}` a value", variable.name));
    pattern_.variables.push_back(bound_[variable.term]);
  }
  return std::move(pattern_);
}

}  // namespace

Pattern compile(const Rule& rule, bool reversed, bool through_classes) {
  return Compiler(rule, through_classes)
      .compile(reversed ? rule.right : rule.left, reversed ? rule.left : rule.right);
}

}  // namespace shapesat::rules
