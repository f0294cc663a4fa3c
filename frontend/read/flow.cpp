#include "frontend/read/flow.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace shapesat::frontend {
namespace {

using Kind = Value::Kind;
using rules::Op;
using rules::Sort;

bool is_numeric(const Value& value) { return value.is(Kind::Scalar) || value.is(Kind::Tensor); }

bool same_length(const Value& a, const Value& b) {
  return a.is(Kind::Tuple) && b.is(Kind::Tuple) && a.items.size() == b.items.size();
}

/// `value`, with the class and the memory of `model`.
Value classed_like(Value value, const Value& model) {
  value.sequence = model.sequence;
  if (value.is(Kind::Scalar)) value.number = model.number;
  value.memory = model.memory;
  return value;
}

std::string_view first_of(std::string_view a, std::string_view b) { return a.empty() ? b : a; }

Value unusable(Builder& builder, const std::string& name, std::string_view why) {
  return {.kind = Kind::Unusable, .text = builder.keep(fmt::format("`{}` {}", name, why))};
}

Value mismatched(Builder& builder, const std::string& name) {
  return unusable(builder, name, "differs in kind or length from one branch or pass to another");
}

Value unassigned(Builder& builder, const std::string& name) {
  return unusable(builder, name, "may have no value here: assign it before the branch or loop");
}

/// A tuple like `model`, whose item `i` is `make(i)`.
template <class Make>
Value like(Builder& builder, const Value& model, const Make& make) {
  std::vector<Value> items;
  for (std::size_t i = 0; i < model.items.size(); ++i) items.push_back(make(i));
  return tuple_like(builder, std::move(items), model);
}

/// Its term has been evaluated already, where it was bound.
NodeId as_node(Builder& builder, const Value& value) {
  return value.is(Kind::Scalar) ? scalar_node(builder, value) : to_tensor(builder, value);
}

/// Requires that what is certain to fail under `condition` is not reached. Call it while handling
/// the failure, which goes on if it must be reached.
void rule_out(Builder& builder, TermId condition, const CertainFailure& failure) {
  const std::optional<bool> reached = builder.scope().decide(condition);
  if (reached == true) throw;
  if (reached == false) return;
  builder.scope().check(
      {rules::Check::Kind::Require, builder.negate(condition), failure.place(), failure.message()});
  if (dynamic_cast<const Raised*>(&failure) == nullptr) {
    builder.warn(failure.place(), "this fails whenever it is reached: " + failure.message());
  }
}

/// The names that one loop assigns, over all its readings.
class Carry {
 public:
  Carry(Builder& builder, Names& names) : builder_(builder), names_(names) {}

  [[nodiscard]] const Guesses& guesses() const { return guesses_; }

  /// Starts by guessing that what changed in an `earlier` reading of this loop changes again.
  void recall(const Guesses& earlier) {
    for (const auto& [name, old] : earlier) {
      const Binding* before = names_.find(name);
      if (before == nullptr || before->defined_when != kNoTerm) continue;
      const Value& first = before->value;
      if (old.kind == Guess::Kind::Scalar && first.is(Kind::Scalar)) {
        const bool is_bool = builder_.terms()[first.term].is_bool;
        const bool fits = old.sort == Sort::Bool ? is_bool : builder_.is_natural(first.term);
        guesses_[name] = {Guess::Kind::Scalar, fits ? old.sort : Sort::Int};
      } else if (old.kind == Guess::Kind::Tensor && first.is(Kind::Tensor)) {
        const auto own = [](TermId extent, TermId /*stale*/) { return extent; };
        guesses_[name] = {.kind = Guess::Kind::Tensor,
                          .type = join(builder_[first.node].type, old.type, own)};
      }
    }
  }

  /// Gives each carried name its value at the top of a pass.
  void enter(Joiner& joiner) {
    for (const auto& [name, guess] : guesses_) {
      const Binding& before = *names_.find(name);
      const bool defined = before.defined_when == kNoTerm;
      tops_[name] = defined ? top(joiner, guess, before.value, name) : unassigned(builder_, name);
      names_.assign(name, {tops_[name], kNoTerm, first_of(before.stale, guess.stale)});
    }
  }

  /// Whether the pass, which left these bindings, preserved every guess. Weakens those it did not.
  bool preserved(const Bindings& after) {
    bool all = true;
    for (const auto& [name, next] : after) {
      const Binding* before = names_.find(name);
      if (before == nullptr || before->value.is(Kind::Unusable)) continue;
      const auto [entry, is_new] = guesses_.try_emplace(name);
      Guess& guess = entry->second;
      const Guess earlier = guess;
      if (before->defined_when == kNoTerm && next.defined_when == kNoTerm) {
        weaken(guess, before->value, next.value);
      } else {
        guess = {Guess::Kind::Lost};
      }
      if (before->stale.empty()) guess.stale = first_of(earlier.stale, next.stale);
      if (is_new) tops_[name] = before->value;
      all &= guess == earlier;
    }
    return all;
  }

  /// Completes the transfers, and gives each name its value after the loop.
  void leave(Joiner& joiner, const Bindings& after, TermId entered) {
    std::size_t filled = 0;
    for (const auto& [name, next] : after) {
      const Binding* before = names_.find(name);
      if (before != nullptr && before->defined_when == kNoTerm && guesses_.contains(name)) {
        fill(joiner.transfers(), filled, guesses_[name], next.value);
        names_.assign(name, {tops_[name], kNoTerm, first_of(before->stale, next.stale)});
      } else if (next.defined_when != kNoTerm) {
        names_.assign(name, {unassigned(builder_, name)});
      } else {
        const bool had = before != nullptr && !before->value.is(Kind::Unusable);
        const Value first = had ? before->value : joiner.placeholder(next.value);
        const TermId defined = had ? builder_.either(before->defined_when, entered) : entered;
        names_.assign(name, {joiner.join(first, next.value, name),
                             builder_.literal(defined) == 1 ? kNoTerm : defined,
                             first_of(had ? before->stale : "", next.stale)});
      }
    }
  }

 private:
  Value top(Joiner& joiner, const Guess& guess, const Value& first, const std::string& name) {
    if (guess.kind == Guess::Kind::Lost) return mismatched(builder_, name);
    Value carried = first;
    if (guess.kind == Guess::Kind::Scalar) {
      carried = joiner.transfer_scalar(first.term, first.term, guess.sort, name);
    } else if (guess.kind == Guess::Kind::Tensor) {
      carried = joiner.transfer_tensor(as_node(builder_, first), kNoNode, guess.type, name);
    } else if (guess.kind == Guess::Kind::Tuple) {
      carried = like(builder_, first, [&](std::size_t i) {
        return top(joiner, guess.items[i], first.items[i], name);
      });
    }
    return classed_like(std::move(carried), guess.model.value_or(first));
  }

  /// Visits the transfers in the order in which `top` added them.
  void fill(std::vector<Transfer>& transfers, std::size_t& filled, const Guess& guess,
            const Value& next) {
    if (guess.kind == Guess::Kind::Scalar) {
      transfers[filled++].second.scalar =
          guess.sort == Sort::Bool ? next.term : builder_.terms().as_number(next.term);
    } else if (guess.kind == Guess::Kind::Tensor) {
      transfers[filled++].second.tensor = as_node(builder_, next);
    }
    for (std::size_t i = 0; i < guess.items.size(); ++i) {
      fill(transfers, filled, guess.items[i], next.items[i]);
    }
  }

  void weaken(Guess& guess, const Value& first, const Value& next) {
    builder_.spend(first.items.size());
    if (guess.kind == Guess::Kind::Lost ||
        (guess.kind == Guess::Kind::Unchanged && first == next)) {
      return;
    }
    Value model = guess.model.value_or(first);
    join_classes(builder_, model, next);
    if (model != first) guess.model = std::move(model);
    if (guess.kind == Guess::Kind::Unchanged && classed_like(first, next) == next) return;
    if (same_length(first, next)) {
      guess.kind = Guess::Kind::Tuple;
      guess.items.resize(first.items.size());
      for (std::size_t i = 0; i < first.items.size(); ++i) {
        weaken(guess.items[i], first.items[i], next.items[i]);
      }
    } else if (!is_numeric(first) || !is_numeric(next)) {
      guess = {Guess::Kind::Lost};
    } else if (first.is(Kind::Scalar) && next.is(Kind::Scalar) &&
               guess.kind != Guess::Kind::Tensor) {
      weaken_scalar(guess, first.term, next.term);
    } else {
      if (guess.kind != Guess::Kind::Tensor) guess.type = builder_[as_node(builder_, first)].type;
      guess.kind = Guess::Kind::Tensor;
      const TensorType found = builder_[as_node(builder_, next)].type;
      guess.type = join(guess.type, found, [&](TermId kept, TermId now) {
        return builder_.holds(builder_.equal(kept, now)) ? kept : kNoTerm;
      });
    }
  }

  void weaken_scalar(Guess& guess, TermId first, TermId next) {
    const bool is_bool = builder_.terms()[next].is_bool;
    const bool alike = builder_.terms()[first].is_bool == is_bool;
    if (guess.kind == Guess::Kind::Unchanged) {
      if (alike && builder_.holds(builder_.equal(first, next))) return;
      // The first value is judged by its form: the facts here hold only if the loop runs.
      guess.sort = builder_.is_natural(first) ? Sort::Dim : Sort::Int;
      if (alike && is_bool) guess.sort = Sort::Bool;
      guess.kind = Guess::Kind::Scalar;
    }
    if ((guess.sort == Sort::Bool && !is_bool) ||
        (guess.sort == Sort::Dim && !builder_.holds(builder_.compare(next, Op::Ge, 0)))) {
      guess.sort = Sort::Int;
    }
  }

  Builder& builder_;
  Names& names_;
  Guesses guesses_;
  std::map<std::string, Value> tops_;
};

/// By variable: the value after a pass of each that `loop` carries, extents included.
std::vector<TermId> next_values(Builder& builder, const Loop& loop) {
  const rules::Terms& terms = builder.terms();
  std::vector<TermId> next(terms.variables().size(), kNoTerm);
  const auto carry = [&](TermId top, TermId value) {
    if (terms[top].op == Op::Var) next[static_cast<std::size_t>(terms[top].value)] = value;
  };
  for (const auto& [target, first, second] : loop.transfers) {
    if (target.scalar != kNoTerm) carry(target.scalar, second.scalar);
    if (target.tensor == kNoNode || !builder[target.tensor].type.shape) continue;
    const Extents& shape = shape_of(builder[target.tensor]);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (builder.scope().moment_of(shape[axis]) != builder.moment_of(target.tensor)) continue;
      carry(shape[axis], shape_of(builder[second.tensor])[axis]);
    }
  }
  return next;
}

/// Looks for a ranking function among the comparisons that the condition of a `while` needs: a
/// difference that is never negative in a pass, and that each pass makes smaller.
bool is_proved_to_end(Builder& builder, const Loop& loop, TermId entered, Moment start) {
  rules::Terms& terms = builder.terms();
  const std::vector<TermId> next = next_values(builder, loop);
  const auto is_followed = [&](TermId id) {
    return terms[id].op != Op::Var || builder.scope().moment_of(id) < start ||
           next[static_cast<std::size_t>(terms[id].value)] != kNoTerm;
  };
  const auto ranks = [&](TermId rank) {
    if (!std::ranges::all_of(terms.reached({&rank, 1}), is_followed)) return false;
    const TermId falls = builder.both(builder.compare(rank, Op::Ge, 0),
                                      builder.less(terms.import(terms, rank, next), rank));
    return builder.holds(builder.implies(builder.both(entered, loop.condition), falls));
  };
  for (std::vector<TermId> parts{loop.condition}; !parts.empty();) {
    const rules::Term part = terms[parts.back()];
    parts.pop_back();
    builder.spend(1);
    const auto [a, b, unused] = part.args;
    if (part.op == Op::And) parts.insert(parts.end(), {a, b});
    if (is_comparison(part.op) && (ranks(builder.sub(a, b)) || ranks(builder.sub(b, a))))
      return true;
  }
  return false;
}

}  // namespace

Joiner::Joiner(Builder& builder, TermId condition)
    : builder_(builder), condition_(condition), start_(builder.scope().tick()) {}

bool Joiner::is_inside(TermId term) const { return builder_.scope().moment_of(term) > start_; }

Value Joiner::transfer_scalar(TermId first, TermId second, Sort sort, const std::string& name) {
  if (sort != Sort::Bool) {
    first = builder_.terms().as_number(first);
    second = builder_.terms().as_number(second);
  }
  const TermId target = builder_.scope().variable(name, sort, builder_.scope().tick());
  transfers_.push_back({{target}, {first}, {second}});
  return scalar(target);
}

Value Joiner::transfer_tensor(NodeId first, NodeId second, TensorType type,
                              const std::string& name) {
  const NodeId target = builder_.add_target(TensorOp::Joined, std::move(type), name);
  transfers_.push_back({{.tensor = target}, {.tensor = first}, {.tensor = second}});
  return tensor(target);
}

Value Joiner::join_scalars(TermId first, TermId second, const std::string& name) {
  rules::Terms& terms = builder_.terms();
  if (condition_ != kNoTerm && !is_inside(first) && !is_inside(second)) {
    return scalar(terms.apply(Op::If, condition_, first, second));
  }
  Sort sort = builder_.is_natural(first) && builder_.is_natural(second) ? Sort::Dim : Sort::Int;
  if (terms[first].is_bool && terms[second].is_bool) sort = Sort::Bool;
  return transfer_scalar(first, second, sort, name);
}

Value Joiner::join_tensors(NodeId first, NodeId second, const std::string& name) {
  const auto either = [&](TermId a, TermId b) {
    if (condition_ == kNoTerm || is_inside(a) || is_inside(b)) return kNoTerm;
    return builder_.simplify(builder_.choose(condition_, a, b));
  };
  return transfer_tensor(first, second,
                         frontend::join(builder_[first].type, builder_[second].type, either), name);
}

Value Joiner::join(const Value& first, const Value& second, const std::string& name) {
  builder_.spend(first.items.size());
  if (first == second || first.is(Kind::Unusable)) return first;
  if (second.is(Kind::Unusable)) return second;
  Value model = first;
  join_classes(builder_, model, second);
  return classed_like(join_contents(first, second, name), model);
}

Value Joiner::join_contents(const Value& first, const Value& second, const std::string& name) {
  if (classed_like(first, second) == second) return first;
  if (first.is(Kind::Scalar) && second.is(Kind::Scalar)) {
    return join_scalars(first.term, second.term, name);
  }
  if (is_numeric(first) && is_numeric(second)) {
    const NodeId node = as_node(builder_, first);
    return join_tensors(node, as_node(builder_, second), name);
  }
  if (!same_length(first, second)) return mismatched(builder_, name);
  return like(builder_, first,
              [&](std::size_t i) { return join(first.items[i], second.items[i], name); });
}

Value Joiner::placeholder(const Value& value) { return classed_like(stand_in(value), value); }

Value Joiner::stand_in(const Value& value) {
  if (value.is(Kind::Tuple)) {
    return like(builder_, value, [&](std::size_t i) { return placeholder(value.items[i]); });
  }
  const TermId zero = builder_.integer(0);
  if (value.is(Kind::Scalar) && (is_inside(value.term) || builder_.terms()[value.term].may_fail)) {
    return scalar(builder_.terms()[value.term].is_bool ? builder_.boolean(false) : zero);
  }
  if (value.node == kNoNode || builder_.moment_of(value.node) <= start_) return value;
  if (!value.is(Kind::Tensor)) return {};
  const TensorType type = builder_[value.node].type;
  const Element element = type.element.value_or(Element{});
  if (element.weak) return tensor(builder_.add_real(0));
  Extents shape = type.shape.value_or(Extents{});
  for (TermId& extent : shape) {
    const bool safe = builder_.is_natural(extent) && !builder_.terms()[extent].may_fail;
    if (!safe || is_inside(extent)) extent = zero;
  }
  return tensor(builder_.build({.op = TensorOp::Full,
                                .operands = {builder_.add_scalar(zero)},
                                .sizes = std::move(shape),
                                .dtype = element.dtype,
                                .type = {.device = type.device}}));
}

Fork::Fork(Builder& builder, TermId condition)
    : builder_(builder), place_(builder.place()), joiner_(builder, condition) {
  branch_.condition = condition;
}

Fork::Survivor Fork::read(const std::function<void()>& when_true,
                          const std::function<void()>& when_false) {
  Scope& scope = builder_.scope();
  const std::size_t depth = scope.depth();
  const auto survives = [&](const std::function<void()>& arm, bool value, Block& block) {
    scope.open_branch(branch_.condition, value);
    try {
      arm();
    } catch (const CertainFailure& failure) {
      scope.abandon(depth);
      rule_out(builder_, value ? branch_.condition : builder_.negate(branch_.condition), failure);
      return false;
    }
    block = scope.close(depth);
    return true;
  };
  if (!survives(when_true, true, branch_.when_true)) {
    when_false();
    return Survivor::WhenFalse;
  }
  if (!survives(when_false, false, branch_.when_false)) {
    for (Step& step : branch_.when_true) scope.emit(std::move(step));
    return Survivor::WhenTrue;
  }
  builder_.blame(place_);
  return Survivor::Both;
}

void Fork::join_names(Names& names, const Bindings& when_true, const Bindings& when_false) {
  Bindings assigned = when_true;
  assigned.insert(when_false.begin(), when_false.end());
  for (const auto& entry : assigned) {
    const std::string& name = entry.first;
    const auto on = [&](const Bindings& arm) -> Binding {
      const Binding* binding = arm.contains(name) ? &arm.at(name) : names.find(name);
      if (binding == nullptr)
        return {joiner_.placeholder(entry.second.value), builder_.boolean(false)};
      const bool always = binding->defined_when == kNoTerm;
      return {binding->value, always ? builder_.boolean(true) : binding->defined_when,
              binding->stale};
    };
    const Binding first = on(when_true);
    const Binding second = on(when_false);
    TermId defined = first.defined_when;
    if (defined != second.defined_when) {
      defined =
          builder_.either(builder_.both(branch_.condition, defined),
                          builder_.both(builder_.negate(branch_.condition), second.defined_when));
    }
    if (joiner_.is_inside(defined)) {
      names.assign(name, {unassigned(builder_, name)});
    } else {
      names.assign(name, {joiner_.join(first.value, second.value, name),
                          builder_.literal(defined) == 1 ? kNoTerm : defined,
                          first_of(first.stale, second.stale)});
    }
  }
}

void Fork::finish() {
  branch_.transfers = std::move(joiner_.transfers());
  if (branch_.when_true.empty() && branch_.when_false.empty() && branch_.transfers.empty()) return;
  builder_.scope().evaluate(branch_.condition, place_);
  builder_.scope().emit({std::move(branch_), place_});
}

Value choose(Builder& builder, TermId condition, const std::function<Value()>& when_true,
             const std::function<Value()>& when_false) {
  Value first;
  Value second;
  const rules::Place place = builder.place();
  Fork fork(builder, condition);
  const Fork::Survivor survivor =
      fork.read([&] { first = when_true(); }, [&] { second = when_false(); });
  if (survivor != Fork::Survivor::Both)
    return survivor == Fork::Survivor::WhenTrue ? first : second;
  Value result = fork.joiner().join(first, second, "choice");
  if (result.is(Kind::Unusable)) reject(builder, "the two arms differ in kind or length");
  if (!result.is(Kind::Scalar)) builder.scope().evaluate(condition, place);
  if (result.is(Kind::Scalar) && first.term == second.term) {
    result.term = builder.terms().apply(Op::If, condition, first.term, second.term);
  }
  fork.finish();
  return result;
}

bool read_loop(Builder& builder, Names& names, TermId entered, bool only_for_tensors,
               Guesses& memory, const std::function<void(Loop&)>& read_pass) {
  Scope& scope = builder.scope();
  Program& program = builder.program();
  const rules::Place place = builder.place();
  const std::size_t depth = scope.depth();
  const std::size_t mark = names.mark();
  const std::size_t checks = program.checks.size();
  const std::ptrdiff_t warnings = std::ssize(program.warnings);
  const auto take_back = [&] {
    scope.abandon(depth);
    names.undo(mark);
    scope.retract_checks(checks);
    program.warnings.erase(program.warnings.begin() + warnings, program.warnings.end());
    builder.blame(place);
  };
  Carry carry(builder, names);
  for (carry.recall(memory);; take_back()) {
    Joiner joiner(builder, kNoTerm);
    Loop loop;
    const Moment start = scope.tick();
    const std::size_t aliases = builder.aliases().mark();
    scope.open_loop(entered);
    carry.enter(joiner);
    try {
      read_pass(loop);
    } catch (const CertainFailure& failure) {
      take_back();
      rule_out(builder, entered, failure);
      return true;
    } catch (const rules::Error&) {
      take_back();
      throw;
    }
    const Bindings after = names.undo(mark);
    const auto is_scalar = [](const auto& entry) { return entry.second.value.is(Kind::Scalar); };
    if (only_for_tensors && std::ranges::all_of(after, is_scalar)) {
      take_back();
      return false;
    }
    if (!carry.preserved(after) || builder.aliases().have_merged(aliases)) continue;
    memory = carry.guesses();
    loop.body = scope.close(depth);
    builder.blame(place);
    carry.leave(joiner, after, entered);
    loop.transfers.insert(loop.transfers.end(), joiner.transfers().begin(),
                          joiner.transfers().end());
    loop.may_not_end = loop.counter == kNoTerm && !is_proved_to_end(builder, loop, entered, start);
    scope.emit({std::move(loop), place});
    return true;
  }
}

}  // namespace shapesat::frontend
