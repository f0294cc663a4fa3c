#include "frontend/read/read.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <new>
#include <type_traits>
#include <unordered_map>
#include <utility>

#include "frontend/limits.h"
#include "frontend/passes/prune.h"
#include "frontend/read/assumptions.h"
#include "frontend/read/backward_slice.h"
#include "frontend/read/c_statement.h"
#include "frontend/read/flow.h"
#include "frontend/read/inputs.h"
#include "frontend/read/operations.h"
#include "frontend/read/pytorch.h"
#include "frontend/read/statement.h"
#include "frontend/read/subscripts.h"
#include "frontend/read/updates.h"
#include "frontend/tensor/operators.h"
#include "rules/text/source.h"
#include "rules/text/stack.h"

namespace shapesat::frontend {
namespace {

using Kind = Statement::Kind;
using rules::Expr;
using rules::Op;
using Statements = std::span<const Statement>;

constexpr std::string_view kUpdatedInLoop =
    "this loop updates in place what it has yet to go through: write `x = x + y`";

/// Start, stop and step.
using Bounds = std::array<TermId, 3>;
using ItemAt = std::function<Value(const Value& counter)>;

/// What is left to read when a block ends without returning.
struct Rest {
  Statements statements;
  const Rest* next = nullptr;
};

std::size_t count_assignments(const Statement& statement, const std::string& name) {
  std::size_t count = 0;
  for (const Expr& target : statement.targets) {
    for_each_name(target, [&](const std::string& assigned) { count += assigned == name ? 1 : 0; });
  }
  for (const Statement& inner : statement.body) count += count_assignments(inner, name);
  for (const Statement& inner : statement.otherwise) count += count_assignments(inner, name);
  return count;
}

/// A loop that is being read, and how things stood before it.
struct OpenLoop {
  const Statement* statement = nullptr;
  std::size_t mark = 0;
  Moment start = 0;
  /// How many loops around it are being written out.
  std::size_t unrolled = 0;
};

/// Keeps an entry on a stack while it lives.
template <class Entry>
class Scoped {
 public:
  Scoped(std::vector<Entry>& stack, std::type_identity_t<Entry> entry) : stack_(stack) {
    stack.push_back(entry);
  }
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { stack_.pop_back(); }

 private:
  std::vector<Entry>& stack_;
};

class Reader {
 public:
  /// Keeps in `reached` the place of the statement that it is reading.
  Reader(Program& program, const rules::Simplifier& simplifier, Statements statements,
         const ReadOptions& options, rules::Place& reached)
      : program_(program),
        reached_(reached),
        builder_(program, simplifier,
                 options.definitions ? *options.definitions : simplifier.rules(),
                 find_pytorch_spelling(statements)),
        inputs_(builder_, names_, statements, options.arguments, options.has_tables),
        max_readings_(kReadings + kReadingsPerStatement * count_statements(statements)),
        readings_left_(max_readings_) {
    builder_.allow(kReadingSteps + kStepsPerPart * count_parts(statements));
  }

  void read(Statements statements) {
    if (const std::optional<Value> result = read_block(statements, nullptr)) {
      builder_.blame(program_.returns_at);
      if (result->sequence == Sequence::Either) {
        reject(builder_,
               "a list is one output and a tuple several: write `list(...)` or `tuple(...)`");
      }
      const bool several = result->is(Value::Kind::Tuple) && result->sequence == Sequence::Tuple;
      for (const Value& value : several ? Values(result->items) : Values(&*result, 1)) {
        program_.outputs.push_back(to_output(value));
      }
    }
    program_.body = builder_.scope().close(0);
    inputs_.warn();
    program_.names = names_.all();
    prune(program_, /*keep_named=*/!builder_.scope().folds());
  }

 private:
  ExpressionReader reader(const Statement& statement) {
    return inputs_.reader(statement.place.source);
  }

  void count_reading(const Statement& statement) {
    reached_ = statement.place;
    rules::check_stack(statement.place.source, statement.place.offset);
    if (blocks_.size() > 2 * kMaxBlockDepth) {
      throw rules::Error(statement.place,
                         fmt::format("blocks nest deeper than the limit of {}, as all that follows "
                                     "an early `return` is its `else`",
                                     kMaxBlockDepth));
    }
    if (readings_left_ == 0) {
      throw rules::Error(
          statement.place,
          fmt::format(
              "loops and early returns have statements read more often than the limit of {} times",
              max_readings_));
    }
    readings_left_ -= std::min(readings_left_, 1 + blocks_.size() / kLevelsPerReading);
  }

  /// Gives what is returned, if anything.
  std::optional<Value> read_block(Statements statements, const Rest* rest) {
    const Scoped open(blocks_, statements);
    for (std::size_t i = 0; i < statements.size(); ++i) {
      const Statement& statement = statements[i];
      count_reading(statement);
      if (statement.kind == Kind::Return) return read_return(statement);
      if (statement.returns) {
        const Rest after{statements.subspan(i + 1), rest};
        return read_if(statement, &after);
      }
      read_statement(statement);
      if (statement.kind >= Kind::If && blocks_.size() == 1) inputs_.note_assignments(statement);
    }
    return rest == nullptr ? std::nullopt : read_block(rest->statements, rest->next);
  }

  void read_statement(const Statement& statement) {
    switch (statement.kind) {
      case Kind::Declare:
      case Kind::Parameter: {
        const std::string& name = statement.targets[0].text;
        names_.assign(name, {inputs_.get(name, statement.place)});
        return;
      }
      case Kind::Import:
        return inputs_.import(statement);
      case Kind::Assume:
      case Kind::Require:
        return read_check(statement);
      case Kind::AssumeOfInputs:
        return read_assumption(statement);
      case Kind::Raise:
        throw Raised(statement.place, statement.value.operands.empty()
                                          ? "the program raises an error"
                                          : statement.value.operands[0].text);
      case Kind::If:
        read_if(statement, nullptr);
        return;
      case Kind::For:
        return read_for(statement);
      case Kind::While:
        return read_while(statement);
      default:
        return read_binding(statement);
    }
  }

  Value read_return(const Statement& statement) {
    program_.returns_at = statement.place;
    if (statement.value.kind != Expr::Kind::Tuple) return reader(statement).read(statement.value);
    return tuple(builder_, reader(statement).read_items(statement.value.operands));
  }

  Output to_output(const Value& value) {
    switch (value.kind) {
      case Value::Kind::Scalar:
        return {{value.term}};
      case Value::Kind::OpenShape:
        return {{.tensor = value.node}, ".shape"};
      case Value::Kind::DType:
        if (value.node != kNoNode) return {{.tensor = value.node}, ".dtype"};
        return {{}, std::string(name(value.dtype))};
      case Value::Kind::Device:
        if (value.node != kNoNode) return {{.tensor = value.node}, ".device"};
        return {{}, to_string(value.device)};
      default:
        return {{.tensor = to_tensor(builder_, value)}};
    }
  }

  void read_binding(const Statement& statement) {
    ExpressionReader expressions = reader(statement);
    const Value value =
        statement.kind == Kind::Update ? read_update(statement) : expressions.read(statement.value);
    expressions.evaluate(value, statement.value.offset);
    for (const Expr& target : statement.targets) assign(target, value, statement);
  }

  /// The new value of the name.
  Value read_update(const Statement& update) {
    ExpressionReader expressions = reader(update);
    const Value before = expressions.read(update.targets[0]);
    Value operand = expressions.read(update.value);
    builder_.blame(update.place);
    if (before.is(Value::Kind::Tuple) && before.sequence == Sequence::List) {
      if (operand.is(Value::Kind::Tensor)) {
        reject(builder_, "Python would extend the list by the tensor's rows: write `parts += [x]`");
      }
      if (operand.is(Value::Kind::Tuple)) operand.sequence = Sequence::List;
    }
    const bool keeps_floats = before.memory.holds_floats && (operand == scalar(operand.term) ||
                                                             is_python_float(builder_, operand));
    const bool is_plain = keeps_floats || accumulates(update, before, operand);
    Value value = expressions.binary({update.op, update.place.offset}, before, operand);
    if (before.memory.id == 0) return value;
    if (before.is(Value::Kind::Tensor) && !is_plain) value = keep_type(builder_, before, value);
    give_memory(builder_, value, /*at_any_rank=*/true);
    const bool holds_floats =
        keeps_floats || (before.memory.holds_floats && value.memory.holds_floats);
    value.memory = before.memory;
    value.memory.holds_floats = holds_floats;
    builder_.blame(update.place);
    mark_aliases(builder_, names_, update.targets[0].text, before);
    return value;
  }

  /// Whether this is the one update, in some loop, of what was a Python number before it, and by a
  /// tensor whose type is the same in every pass. The first pass then makes a tensor that the
  /// others cannot change the type of, so `t += x` is `t = t + x`.
  bool accumulates(const Statement& update, const Value& before, const Value& operand) {
    if (!before.is(Value::Kind::Tensor) || !operand.is(Value::Kind::Tensor)) return false;
    const TensorType& type = builder_[operand.node].type;
    const TensorType& kept = builder_[before.node].type;
    if ((kept.shape && kept.element) || !type.shape || !type.element) return false;
    const std::string& name = update.targets[0].text;
    return std::ranges::any_of(loops_, [&](const OpenLoop& loop) {
      builder_.spend(count_statements(loop.statement->body));
      const Binding* first = names_.find_at(name, loop.mark);
      const auto is_fixed = [&](TermId extent) {
        return builder_.scope().moment_of(extent) < loop.start;
      };
      return first != nullptr &&
             (first->value.is(Value::Kind::Scalar) || is_python_float(builder_, first->value)) &&
             count_assignments(*loop.statement, name) == 1 && loop.unrolled == unrolled_.size() &&
             std::ranges::all_of(*type.shape, is_fixed);
    });
  }

  /// `frontend::read_loop`, with the loop among `loops_` while its passes are read.
  bool read_passes(const Statement& statement, TermId entered, bool only_for_tensors,
                   const std::function<void(Loop&)>& read_pass) {
    builder_.blame(statement.place);
    const Scoped open(loops_,
                      {&statement, names_.mark(), builder_.scope().tick(), unrolled_.size()});
    Guesses none;
    Guesses& memory = loops_.size() > kLoopsReadAfresh ? guesses_[&statement] : none;
    if (!memory.empty() && loops_.size() > kCheapLoops) {
      readings_left_ -= std::min(readings_left_, 2 * loops_.size());
    }
    return read_loop(builder_, names_, entered, only_for_tensors, memory, read_pass);
  }

  void assign(const Expr& target, Value value, const Statement& statement) {
    builder_.spend(kStepsPerAssignment, statement.place.source, target.offset);
    if (target.kind == Expr::Kind::Name) {
      if (value.sequence == Sequence::Iterator) {
        throw rules::Error({statement.place.source, target.offset},
                           "in Python one use would empty this iterator; assign `list(...)` of it");
      }
      if (value.is(Value::Kind::Tensor) && builder_[value.node].name.empty()) {
        builder_[value.node].name = target.text;
      }
      give_memory(builder_, value);
      note_name(builder_, target.text, value);
      names_.assign(target.text, {std::move(value)});
      return;
    }
    builder_.blame({statement.place.source, target.offset});
    if (target.kind == Expr::Kind::Starred)
      reject(builder_, "a starred name needs a comma after it");
    if (!value.is(Value::Kind::Tuple)) reject(builder_, "a tuple to unpack", value);
    const std::vector<Expr>& parts = target.operands;
    const auto stars = std::ranges::count(parts, Expr::Kind::Starred, &Expr::kind);
    const std::ptrdiff_t spare = std::ssize(value.items) - (std::ssize(parts) - stars);
    if (stars > 1 || spare < 0 || (stars == 0 && spare > 0)) {
      builder_.refuse({fmt::format("{} values do not fit these names", value.items.size())});
    }
    const Value* item = value.items.begin();
    for (const Expr& part : parts) {
      if (part.kind == Expr::Kind::Starred) {
        assign(part.operands[0], tuple(builder_, {item, item + spare}, Sequence::List), statement);
        item += spare;
      } else {
        assign(part, *item++, statement);
      }
    }
  }

  void read_check(const Statement& statement) {
    const std::vector<Expr>& arguments = statement.value.operands;
    if (arguments.empty() || arguments.size() > 2 ||
        (arguments.size() == 2 && arguments[1].kind != Expr::Kind::String)) {
      throw rules::Error(statement.place, "a check takes a condition, and a string if you like");
    }
    const Value value = reader(statement).read_test(arguments[0]);
    builder_.blame(statement.place);
    if (value.is(Value::Kind::Tuple) && arguments[0].kind == Expr::Kind::Tuple &&
        !value.items.empty()) {
      builder_.warn(statement.place,
                    "a tuple is always true, so this checks nothing; drop the brackets");
    }
    const bool assumes = statement.kind != Kind::Require;
    const TermId condition = to_condition(builder_, value);
    const std::string message = arguments.size() == 2 ? arguments[1].text : "";
    // What follows a check that fails on static types may make no sense for them.
    if (!program_.nodes.empty() && builder_.literal(condition) == 0) {
      throw Raised(statement.place, message.empty() ? "this condition is never true" : message);
    }
    if (!program_.nodes.empty() && builder_.literal(condition) == 1) return;
    builder_.scope().check({assumes ? rules::Check::Kind::Assume : rules::Check::Kind::Require,
                            condition, statement.place, message});
  }

  void read_assumption(const Statement& statement) {
    const std::size_t mark = names_.mark();
    for_each_name(statement.value, [&](const std::string& name) {
      const Binding* binding = names_.find(name);
      if (binding == nullptr || binding->value.is(Value::Kind::Imported)) return;
      names_.assign(name, {inputs_.get(name, statement.place)});
    });
    read_check(statement);
    names_.undo(mark);
  }

  /// With a `rest`, each arm goes on to the end of the program, and this gives what is returned.
  std::optional<Value> read_if(const Statement& statement, const Rest* rest) {
    const TermId condition = reader(statement).read_condition(statement.value);
    if (const std::optional<bool> known = builder_.scope().decide(condition)) {
      return read_block(*known ? statement.body : statement.otherwise, rest);
    }
    const std::size_t mark = names_.mark();
    std::optional<Value> first;
    std::optional<Value> second;
    Bindings when_true;
    builder_.blame(statement.place);
    Fork fork(builder_, condition);
    const Fork::Survivor survivor = fork.read([&] { first = read_block(statement.body, rest); },
                                              [&] {
                                                when_true = names_.undo(mark);
                                                second = read_block(statement.otherwise, rest);
                                              });
    if (survivor == Fork::Survivor::WhenFalse) return second;
    const Bindings when_false = names_.undo(mark);
    if (survivor == Fork::Survivor::WhenTrue) {
      for (auto& [name, binding] : when_true) names_.assign(name, std::move(binding));
      return first;
    }
    if (first.has_value() != second.has_value()) reject(builder_, "only some paths return a value");
    if (first && second) {
      first = fork.joiner().join(*first, *second, "result");
    } else {
      fork.join_names(names_, when_true, when_false);
    }
    fork.finish();
    return first;
  }

  void read_while(const Statement& statement) {
    Scope& scope = builder_.scope();
    const auto condition = [&] { return reader(statement).read_condition(statement.value); };
    const TermId entered = builder_.fold(condition());
    if (scope.holds(builder_.negate(entered))) return;
    read_passes(statement, entered, false, [&](Loop& loop) {
      const Moment start = scope.tick();
      loop.condition = condition();
      const bool is_pure = scope.moment_of(loop.condition) < start &&
                           std::ranges::all_of(
                               scope.steps(),
                               [&](const Step& step) {
                                 const NodeId* node = std::get_if<NodeId>(&step.action);
                                 return node != nullptr && !builder_[*node].may_fail;
                               });
      scope.narrow_loop(loop.condition);
      read_block(statement.body, nullptr);
      if (is_pure) return;
      // The condition needs steps, so it is computed at the end of each pass and carried.
      loop.condition = scope.variable("again", rules::Sort::Bool, scope.tick());
      loop.transfers.push_back({{loop.condition}, {entered}, {condition()}});
    });
  }

  void read_for(const Statement& statement) {
    const Expr& range = statement.value;
    if (!reader(statement).is_range(range)) {
      const Value sequence = reader(statement).read(range);
      builder_.blame({statement.place.source, range.offset});
      if (sequence.is(Value::Kind::Tensor)) return read_rows(statement, sequence);
      if (!sequence.is(Value::Kind::Tuple)) reject(builder_, "`range(...)` or a tuple", sequence);
      return unroll(statement, sequence);
    }
    const Value arguments = tuple(builder_, reader(statement).read_items(range.operands));
    builder_.blame({statement.place.source, range.offset}, "range");
    read_counted(statement, range_bounds(builder_, arguments),
                 [](const Value& counter) { return counter; });
  }

  void read_rows(const Statement& statement, const Value& rows) {
    const std::size_t before = builder_.aliases().mark();
    const rules::Place place = builder_.place();
    const TermId count = length(builder_, rows);
    read_counted(statement, {builder_.integer(0), count, builder_.integer(1)},
                 [&](const Value& counter) {
                   builder_.blame(place);
                   return subscript(builder_, rows, std::array{Item{.start = counter}});
                 });
    builder_.blame(place);
    if (was_updated(builder_, rows, before)) reject(builder_, std::string(kUpdatedInLoop));
  }

  /// A loop over `range(*bounds)`, whose target gets `item_at(counter)`.
  void read_counted(const Statement& statement, const Bounds& bounds, const ItemAt& item_at) {
    const std::optional<Items> counters = list_counters(bounds);
    const bool is_short = counters && builder_.scope().folds() && readings_left_ > kReadings / 2 &&
                          counters->size() * count_statements(statement.body) <= kShortLoop;
    try {
      if (read_range(statement, bounds, item_at, is_short)) return;
    } catch (const CertainFailure&) {
      throw;
    } catch (const rules::Error&) {
      if (!counters) throw;
    }
    const Scoped open(unrolled_, &statement);
    for (const Value& counter : counters.value_or(Items{})) read_pass(statement, item_at(counter));
  }

  void read_pass(const Statement& loop, const Value& item) {
    assign(loop.targets[0], item, loop);
    read_block(loop.body, nullptr);
  }

  /// False if it should be written out instead.
  bool read_range(const Statement& statement, const Bounds& bounds, const ItemAt& item_at,
                  bool is_short) {
    const TermId start = bounds[0];
    const TermId stop = bounds[1];
    const TermId step = bounds[2];
    const TermId forward = builder_.compare(step, Op::Gt, 0);
    const auto precedes = [&](TermId a, TermId b) {
      return builder_.choose(forward, builder_.less(a, b), builder_.less(b, a));
    };
    const TermId entered = precedes(start, stop);
    if (builder_.holds(builder_.negate(entered))) return true;
    return read_passes(statement, entered, is_short, [&](Loop& loop) {
      const bool natural = builder_.is_natural(start) && builder_.is_natural(step);
      const bool is_target = reader(statement).is_range(statement.value);
      const TermId counter = builder_.scope().variable(
          is_target ? statement.targets[0].text : "i",
          natural ? rules::Sort::Dim : rules::Sort::Int, builder_.scope().tick());
      loop = {counter, start, stop, step, kNoTerm, {}};
      builder_.scope().narrow_loop(
          builder_.both(builder_.negate(precedes(counter, start)), precedes(counter, stop)));
      read_pass(statement, item_at(scalar(counter)));
    });
  }

  std::optional<Items> list_counters(const Bounds& bounds) {
    const auto [start, stop, step] = bounds;
    const auto count = builder_.constant(range_length(builder_, start, stop, step));
    if (!count || *count > kMaxUnrolledPasses) return std::nullopt;
    return list_range(builder_, start, step, *count).items;
  }

  void unroll(const Statement& statement, const Value& sequence) {
    const Scoped open(unrolled_, &statement);
    const std::size_t before = builder_.aliases().mark();
    const auto refuse_if = [&](bool is_updated) {
      if (is_updated) throw rules::Error(statement.place, std::string(kUpdatedInLoop));
    };
    for (const Value& item : sequence.items) {
      refuse_if(was_updated(builder_, item, before));
      read_pass(statement, item);
      refuse_if(builder_.aliases().was_updated(sequence.memory.id, before));
    }
  }

  Program& program_;
  rules::Place& reached_;
  Builder builder_;
  Names names_;
  Inputs inputs_;
  std::size_t max_readings_;
  std::size_t readings_left_;
  /// The loops that are being written out.
  std::vector<const Statement*> unrolled_;
  /// Those being read, outermost first.
  std::vector<Statements> blocks_;
  std::vector<OpenLoop> loops_;
  std::unordered_map<const Statement*, Guesses> guesses_;
};

}  // namespace

Program read_program(const std::shared_ptr<const rules::Source>& source,
                     const rules::Simplifier& simplifier, const ReadOptions& options) {
  Program program;
  const auto parse = [&](const std::shared_ptr<const rules::Source>& text) {
    program.c.targets.clear();
    return text->syntax == rules::Syntax::C ? parse_c_statements(text, program.c)
                                            : parse_statements(text);
  };
  std::vector<Statement> statements;
  for (const auto& earlier : options.earlier) {
    for (Statement& statement : parse(earlier)) {
      if (!statement.returns && statement.kind != Kind::Evaluate) {
        statements.push_back(std::move(statement));
      }
    }
  }
  std::vector<Statement> own = parse(source);
  bool is_expression = false;
  if (!own.empty() && own.back().kind == Kind::Evaluate) {
    own.back().kind = Kind::Return;
    own.back().returns = true;
    is_expression = std::ranges::count(own, Kind::Import, &Statement::kind) + 1 == std::ssize(own);
  }
  std::ranges::move(own, std::back_inserter(statements));
  for (const auto& assumption : options.assumptions) {
    insert_assumption(statements,
                      source->syntax == rules::Syntax::C ? parse_c_assumption(assumption, program.c)
                                                         : parse_assumption(assumption),
                      program.warnings);
  }
  rules::Place reached{source};
  try {
    program.source = source;
    program.is_expression = is_expression;
    const auto slice = options.is_question ? backward_slice(statements) : std::vector<Statement>();
    Reader(program, simplifier, statements, options, reached)
        .read(options.is_question ? slice : statements);
    return program;
  } catch (const std::bad_alloc&) {
    throw rules::out_of_memory(reached);
  }
}

}  // namespace shapesat::frontend
