// Runs Halide's simplifier on scalar programs. halide_peer.py writes the requests and reads the
// replies, and bench.sh builds this against each Halide that it finds.
//
// One request a line, as words:
//   SECONDS BITS tree|cse  N node...  N assumption...  N output...
// A node is `var NAME LOW HIGH` (`_` for no bound), `const VALUE`, `bool 0|1`, or an operator of
// scalar.py and its operands' positions. `//` and `%` are Halide's own, which are Euclidean.
// The reply is `ok MICROS  N node...  N output...` (variables without bounds) or `error MESSAGE`.
// A request that uses more than SECONDS of CPU time ends the process with SIGPROF.

#include <Halide.h>
#include <sys/time.h>

#include <algorithm>
#include <ctime>
#include <iostream>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using namespace Halide;
using namespace Halide::Internal;

template <class T>
T next(std::istream& in) {
  T value;
  if (!(in >> value)) throw std::runtime_error("malformed request");
  return value;
}

class Request {
 public:
  explicit Request(std::istream& in)
      : type_(Int(next<int>(in))), cse_(next<std::string>(in) == "cse") {
    for (int n = next<int>(in); n > 0; --n) nodes_.push_back(read_node(in));
    for (int n = next<int>(in); n > 0; --n) assumptions_.push_back(truth(operand(in)));
    std::vector<Expr> outputs;
    for (int n = next<int>(in); n > 0; --n) outputs.push_back(operand(in));
    outputs_ = Call::make(Int(32), "outputs", outputs, Call::Extern);
  }

  // Constant bounds go in as a scope. Halide learns other facts from enclosing conditions.
  Stmt run() const {
    const Expr outputs = cse_ ? common_subexpression_elimination(outputs_) : outputs_;
    if (assumptions_.empty()) return Evaluate::make(simplify(outputs, true, bounds_));
    Stmt guarded = Evaluate::make(outputs);
    for (auto fact = assumptions_.rbegin(); fact != assumptions_.rend(); ++fact) {
      guarded = IfThenElse::make(*fact, guarded);
    }
    return simplify(guarded, true, bounds_);
  }

 private:
  Expr operand(std::istream& in) const { return nodes_.at(next<size_t>(in)); }
  Expr literal(int64_t value) const { return make_const(type_, value); }
  Expr truth(const Expr& e) const { return e.type().is_bool() ? e : NE::make(e, literal(0)); }
  Expr number(const Expr& e) const {
    return e.type().is_bool() ? Select::make(e, literal(1), literal(0)) : e;
  }

  Expr choice(const Expr& condition, const Expr& a, const Expr& b) const {
    if (a.type() == b.type()) return Select::make(truth(condition), a, b);
    return Select::make(truth(condition), number(a), number(b));
  }

  Expr read_variable(std::istream& in) {
    const auto name = next<std::string>(in);
    Interval range = Interval::everything();
    for (Expr* end : {&range.min, &range.max}) {
      if (const auto word = next<std::string>(in); word != "_") *end = literal(std::stoll(word));
    }
    if (!range.is_everything()) bounds_.push(name, range);
    return Variable::make(type_, name);
  }

  Expr read_node(std::istream& in) {
    static const std::map<std::string, Expr (*)(Expr, Expr)> binary = {
        {"+", Add::make},   {"-", Sub::make}, {"*", Mul::make}, {"//", Div::make},
        {"%", Mod::make},   {"<", LT::make},  {"<=", LE::make}, {">", GT::make},
        {">=", GE::make},   {"==", EQ::make}, {"!=", NE::make}, {"min", Min::make},
        {"max", Max::make},
    };
    const auto op = next<std::string>(in);
    if (op == "var") return read_variable(in);
    if (op == "const") return literal(next<int64_t>(in));
    if (op == "bool") return make_bool(next<bool>(in));
    const Expr a = operand(in);
    if (op == "neg") return Sub::make(literal(0), number(a));
    if (op == "abs") return Cast::make(type_, abs(number(a)));
    if (op == "not") return Not::make(truth(a));
    const Expr b = operand(in);
    const bool logical = a.type().is_bool() && b.type().is_bool();
    if (op == "and") return logical ? And::make(a, b) : choice(a, b, a);
    if (op == "or") return logical ? Or::make(a, b) : choice(a, a, b);
    if (op == "if") return choice(a, b, operand(in));
    return binary.at(op)(number(a), number(b));
  }

  Type type_;
  bool cse_;
  Scope<Interval> bounds_;
  std::vector<Expr> nodes_, assumptions_;
  Expr outputs_;
};

// Flattens a result into nodes. The simplifier is free to add lets and to merge the conditions.
class Reply {
 public:
  explicit Reply(Stmt s) {
    while (!s.as<Evaluate>()) {
      if (const auto* let = s.as<LetStmt>()) {
        lets_[let->name] = write(let->value);
        s = Stmt(let->body);
      } else if (const auto* branch = s.as<IfThenElse>(); branch && !branch->else_case.defined()) {
        s = Stmt(branch->then_case);
      } else {
        throw std::runtime_error("unexpected statement in the result");
      }
    }
    const auto* call = bind_lets(s.as<Evaluate>()->value).as<Call>();
    if (!call || call->name != "outputs") throw std::runtime_error("the assumptions never hold");
    for (const Expr& e : call->args) outputs_.push_back(write(e));
  }

  friend std::ostream& operator<<(std::ostream& out, const Reply& reply) {
    out << reply.nodes_.size();
    for (const auto& node : reply.nodes_) out << ' ' << node;
    out << ' ' << reply.outputs_.size();
    for (size_t i : reply.outputs_) out << ' ' << i;
    return out;
  }

 private:
  Expr bind_lets(Expr e) {
    while (const auto* let = e.as<Let>()) {
      lets_[let->name] = write(let->value);
      e = Expr(let->body);
    }
    return e;
  }

  size_t emit(std::string text, const std::vector<Expr>& operands = {}) {
    for (const Expr& e : operands) text += ' ' + std::to_string(write(e));
    nodes_.push_back(text);
    return nodes_.size() - 1;
  }

  size_t write(const Expr& e) {
    if (const auto found = written_.find(e); found != written_.end()) return found->second;
    const size_t position = write_new(e);
    return written_[e] = position;
  }

  size_t write_new(const Expr& e) {
    if (e.as<Let>()) return write(bind_lets(e));
    if (const auto* n = e.as<Variable>()) {
      return lets_.count(n->name) ? lets_.at(n->name) : emit("var " + n->name);
    }
    if (const auto* n = e.as<IntImm>()) return emit("const " + std::to_string(n->value));
    if (const auto* n = e.as<UIntImm>()) {
      return emit((e.type().is_bool() ? "bool " : "const ") + std::to_string(n->value));
    }
    if (const auto* n = e.as<Cast>()) return write(n->value);
    if (const auto* n = e.as<Add>()) return emit("+", {n->a, n->b});
    if (const auto* n = e.as<Sub>()) return emit("-", {n->a, n->b});
    if (const auto* n = e.as<Mul>()) return emit("*", {n->a, n->b});
    if (const auto* n = e.as<Div>()) return emit("//", {n->a, n->b});
    if (const auto* n = e.as<Mod>()) return emit("%", {n->a, n->b});
    if (const auto* n = e.as<Min>()) return emit("min", {n->a, n->b});
    if (const auto* n = e.as<Max>()) return emit("max", {n->a, n->b});
    if (const auto* n = e.as<EQ>()) return emit("==", {n->a, n->b});
    if (const auto* n = e.as<NE>()) return emit("!=", {n->a, n->b});
    if (const auto* n = e.as<LT>()) return emit("<", {n->a, n->b});
    if (const auto* n = e.as<LE>()) return emit("<=", {n->a, n->b});
    if (const auto* n = e.as<And>()) return emit("and", {n->a, n->b});
    if (const auto* n = e.as<Or>()) return emit("or", {n->a, n->b});
    if (const auto* n = e.as<Not>()) return emit("not", {n->a});
    if (const auto* n = e.as<Select>())
      return emit("if", {n->condition, n->true_value, n->false_value});
    const auto* call = e.as<Call>();
    if (call && call->is_intrinsic(Call::abs)) return emit("abs", call->args);
    throw std::runtime_error("the result holds " + (call ? call->name : "an unknown node"));
  }

  std::vector<std::string> nodes_;
  std::vector<size_t> outputs_;
  std::map<std::string, size_t> lets_;
  std::map<Expr, size_t, ExprCompare> written_;
};

double cpu_micros() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) * 1e6 + static_cast<double>(now.tv_nsec) / 1e3;
}

// The best of three batches, each long enough to hide the cost of reading the clock.
double warm_micros(const Request& request, double cold_micros) {
  if (cold_micros > 20'000) return cold_micros;
  const int batch = std::clamp(static_cast<int>(500 / cold_micros), 1, 50);
  double best = cold_micros;
  for (int round = 0; round < 3; ++round) {
    const double start = cpu_micros();
    for (int i = 0; i < batch; ++i) request.run();
    best = std::min(best, (cpu_micros() - start) / batch);
  }
  return best;
}

void answer(std::istream& in) {
  const itimerval limit{{0, 0}, {next<time_t>(in), 0}};
  setitimer(ITIMER_PROF, &limit, nullptr);
  const Request request(in);
  const double start = cpu_micros();
  const Stmt result = request.run();
  const double micros = warm_micros(request, cpu_micros() - start);
  const Reply reply(result);
  std::cout << "ok " << micros << ' ' << reply << std::endl;
}

void refuse(std::string message) {
  std::replace(message.begin(), message.end(), '\n', ' ');
  std::cout << "error " << message << std::endl;
}

}  // namespace

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream in(line);
    try {
      answer(in);
    } catch (const Halide::Error& error) {
      refuse(error.what());
    } catch (const std::exception& error) {
      refuse(error.what());
    }
  }
}
