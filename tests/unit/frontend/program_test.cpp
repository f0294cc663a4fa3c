#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "backend/kernel.h"
#include "frontend/lower/execute.h"
#include "frontend/read/statement.h"
#include "frontend/tensor/operators.h"
#include "tests/unit/frontend/program_support.h"

namespace shapesat::frontend {
namespace {

using backend::Tensor;
using namespace support;

/// `== claim`, a program, then `-->` and its result without the declarations, or `!!!` and a part
/// of its error.
struct Case {
  std::string claim;
  std::string source{};
  std::string expected{};
  bool fails = false;
};

std::vector<Case> read_cases(const std::string& name) {
  std::ifstream file(SHAPESAT_SOURCE_DIR "/tests/unit/frontend/programs/" + name + ".txt");
  std::vector<Case> cases;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("== ")) {
      cases.push_back({line});
    } else if (line.starts_with("--> ") || line.starts_with("!!! ")) {
      cases.back().fails = line[0] == '!';
      cases.back().expected += (cases.back().expected.empty() ? "" : "\n") + line.substr(4);
    } else if (!line.empty() && !cases.empty()) {
      cases.back().source += line + "\n";
    }
  }
  return cases;
}

/// How a condition is spelled is the simplifier's affair; running the program tests its meaning.
std::string without_conditions(std::string text) {
  constexpr std::string_view kStart = "require(";
  for (auto at = text.find(kStart); at != std::string::npos; at = text.find(kStart, at)) {
    at += kStart.size();
    text.replace(at, text.find('\n', at) - at, "...)");
  }
  return text;
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const rules::Error& error) {
    return error.what();
  }
  return "no error";
}

class TextCases : public testing::TestWithParam<const char*> {};

// A result must also agree with its source on random inputs, so a wrong one cannot be recorded.
TEST_P(TextCases, GiveTheirResults) {
  const std::vector<Case> cases = read_cases(GetParam());
  ASSERT_FALSE(cases.empty());
  std::mt19937 random(1);
  for (const Case& each : cases) {
    SCOPED_TRACE(each.claim);
    const std::string error = error_of([&] {
      const std::string result =
          without_conditions(to_source(optimized(each.source), {.bare = true}));
      EXPECT_TRUE(result == each.expected) << result;
      const std::string difference = find_difference(each.source, random, 40);
      EXPECT_TRUE(difference.empty()) << difference;
    });
    EXPECT_PRED_FORMAT2(testing::IsSubstring, each.fails ? each.expected : "no error", error);
  }
}

INSTANTIATE_TEST_SUITE_P(Programs, TextCases,
                         testing::Values("folding", "flow", "clean_up", "pitfalls", "errors"));

TEST(Reading, AScalarProgramIsItsPlainGraphAndAsksNothing) {
  const Program program =
      read("t = -1 < 0\nu = n // k\nreturn -1 + n if t else -1, 0 <= k < n, 2 * 3");
  const rules::ScalarProgram scalars = scalar_program(program);
  EXPECT_EQ(program.terms.size(scalars.outputs), 7);
  ASSERT_EQ(scalars.checks.size(), 1);
  EXPECT_EQ(scalars.checks[0].kind, rules::Check::Kind::Evaluate);
  EXPECT_EQ(program.reasoning.count(), 0);
}

TEST(Reading, StaticShapesBuildNoEGraph) {
  Program program = read(
      "a: i32[1, 3, 3]\nb: i32[1, 3, 4]\nreturn a.shape != b[..., 1:].shape, (a * 2).size + 1");
  const rules::Simplified result = optimize(program, simplifier());
  EXPECT_EQ(to_source(program, {.bare = true}), "False, 10");
  EXPECT_EQ(result.stop, "static");
  EXPECT_EQ(result.statistics.nodes, 0);
  EXPECT_EQ(program.reasoning.count(), 0);
}

TEST(Reading, NoEffortFoldsNothing) {
  const std::string text = "x: f32[2, 3]\ny = x[:]\nreturn y.shape[1] if x.ndim == 2 else 0";
  EXPECT_EQ(to_source(read(text, rules::Effort::None)), text);
}

TEST(Reading, EarlierSourcesAndAssumptionsCount) {
  const auto source = [](const char* text) { return rules::decode_source("test", text); };
  Program program = read_program(
      source("len(y), k"), simplifier(),
      {.earlier = {source("x: f32[3]"), source("y = x[2:]"), source("len(y)"), source("x: f32[n]")},
       .assumptions = {source("n >= 2")}});
  optimize(program, simplifier());
  EXPECT_EQ(to_source(program, {.bare = true}), "n - 2, k");
  ASSERT_EQ(program.warnings.size(), 1);
  EXPECT_TRUE(program.warnings[0].message().starts_with("warning: `k` is not declared"));
}

TEST(Reading, KnowsWhenMoreLinesAreNeeded) {
  for (const char* text : {"f(1,", "if n:", "if n:\n  k = 1", "a + \\"})
    EXPECT_TRUE(is_unfinished(text)) << text;
  for (const char* text : {"", "a if b else c", "if n:\n  k = 1\n", "a)"})
    EXPECT_FALSE(is_unfinished(text)) << text;
}

TEST(Printing, TypesAnnotateEachBinding) {
  Program program =
      optimized("x: f32[n, m] @ cuda\ny = specify_shape(x, (None, 4))[1:]\nreturn y > 0, n");
  simplify_types(program, simplifier());
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "y = x[1:]  # f32[max(n - 1, 0), 4] @ cuda\n",
                      to_source(program, {.types = true}));
  EXPECT_EQ(output_types(program),
            (std::vector<std::string>{"bool[max(n - 1, 0), 4] @ cuda", "dim"}));
}

TEST(Binding, SolvesDimsAndRefusesWhatContradictsThem) {
  const Program program = optimized("x: f32[b * c, 4 * c + 1]\nassume(b < 9)\nreturn b, c");
  const auto run = [&](DType dtype, backend::Shape shape, Arguments more = {}) {
    more.emplace("x", Tensor(dtype, std::move(shape)));
    std::string text;
    const std::string error = error_of([&] {
      for (const Tensor& output : interpret(program, more)) text += show(output) + ";";
    });
    return text.empty() ? error : text;
  };
  EXPECT_EQ(run(DType::F32, {6, 13}), "i64[()] 2;i64[()] 3;");
  EXPECT_EQ(run(DType::F32, {0, 1}, {{"b", Tensor::integer(5)}}), "i64[()] 5;i64[()] 0;");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "`b` needs a value", run(DType::F32, {0, 1}));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "axis 1 cannot be 12", run(DType::F32, {6, 12}));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "but is given f64[6, 13]", run(DType::F64, {6, 13}));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "but is given f32[6]", run(DType::F32, {6}));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "the assumption `b < 9`", run(DType::F32, {9, 5}));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "no input `z`",
                      run(DType::F32, {6, 13}, {{"z", Tensor::integer(0)}}));
}

TEST(Binding, ADeclaredDeviceIsAFact) {
  const Program program = read("x: f32[n] @ cuda(1)\nreturn x");
  const Arguments arguments{{"x", Tensor(DType::F32, {2})}};
  const auto on = [&](std::optional<int> gpu) {
    return error_of([&] { static_cast<void>(bind_inputs(program, arguments, gpu)); });
  };
  EXPECT_EQ(on(1), "no error");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "is given f32[2] @ cuda(0)", on(0));
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "is given f32[2] @ cpu", on(std::nullopt));
}

/// From few choices, so that types often agree in part.
TensorType draw_type() {
  TensorType type;
  if (*rc::gen::arbitrary<bool>())
    type.element = Element{*rc::gen::element(DType::F32, DType::I64)};
  type.device =
      std::array<Device, 5>{{{},
                             {Device::Kind::Cpu},
                             {Device::Kind::Cuda},
                             {Device::Kind::Cuda, 0},
                             {Device::Kind::Cuda, 1}}}[*rc::gen::element(0, 0, 1, 2, 3, 4)];
  const int rank = *rc::gen::element(-1, 0, 2, 2, 2);
  if (rank >= 0) type.shape.emplace();
  for (int axis = 0; axis < rank; ++axis)
    type.shape->push_back(*rc::gen::element(kNoTerm, kNoTerm, 0U, 1U));
  return type;
}

RC_GTEST_PROP(Types, FormALattice, ()) {
  const TensorType a = draw_type();
  const TensorType b = draw_type();
  const TensorType c = draw_type();
  const TensorType above = join(a, b);
  const std::optional<TensorType> below = meet(a, b);
  const auto meet_of = [](const std::optional<TensorType>& x, const TensorType& y) {
    return x ? meet(*x, y) : std::nullopt;
  };
  const std::array laws{
      is_super({}, a) && is_super(a, a),
      !is_super(a, b) || !is_super(b, a) || a == b,
      !is_super(a, b) || !is_super(b, c) || is_super(a, c),
      above == join(b, a) && below == meet(b, a),
      join(above, c) == join(a, join(b, c)),
      meet_of(below, c) == meet_of(meet(b, c), a),
      is_super(above, a) && is_super(above, b),
      (is_super(c, a) && is_super(c, b)) == is_super(c, above),
      (is_super(a, c) && is_super(b, c)) == (below && is_super(*below, c)),
      meet(a, above) == a && (!below || join(a, *below) == a),
  };
  RC_ASSERT(std::ranges::find(laws, false) - laws.begin() == std::ssize(laws));
}

/// Compares each tensor that a run computes with its node's type and index map.
class Auditor {
 public:
  explicit Auditor(Program& program) : program_(program), math_(program.terms) {}

  void observe(NodeId id, const Tensor& value, const rules::Point& point) {
    const Node& node = program_.nodes[id];
    point_ = &point;
    if (node.type.element && node.type.element->dtype != value.dtype()) fault(node, "dtype");
    if (node.type.shape && numbers(*node.type.shape) != value.shape()) fault(node, "shape");
    const bool ranked = node.type.shape && std::ranges::all_of(node.operands, [&](NodeId operand) {
                          return program_.nodes[operand].type.shape.has_value();
                        });
    if (ranked && faults.empty() && value.size() > 0) check_reads(node, value);
    tensors_[id] = value;
  }

  std::string faults;

 private:
  std::int64_t number(TermId term) { return rules::evaluate(program_.terms, term, *point_)->small; }

  backend::Shape numbers(const Extents& terms) {
    backend::Shape values;
    for (const TermId term : terms) values.push_back(number(term));
    return values;
  }

  void fault(const Node& node, std::string_view what) {
    faults += rules::Error(node.place, fmt::format("wrong {}", what)).what();
  }

  void check_reads(const Node& node, const Tensor& value) {
    const TensorOperator& entry = operator_of(node.op);
    if (entry.pattern != Pattern::Move) return;
    for (std::size_t i = 0; i < value.size(); i += 1 + value.size() / 16) {
      const Extents index = backend::unflatten(
          program_.terms, math_.integer(static_cast<std::int64_t>(i)), shape_of(node));
      const std::vector<Read> reads = entry.reads(math_, {program_, node, index});
      const Read& read = *std::ranges::find_if(
          reads, [&](const Read& each) { return each.when == kNoTerm || number(each.when) != 0; });
      const auto source = tensors_.find(read.operand);
      if (source == tensors_.end()) continue;
      const backend::Shape at = numbers(read.index);
      if (!std::ranges::equal(at, source->second.shape(),
                              [](auto a, auto n) { return a >= 0 && a < n; })) {
        return fault(node, "range of an index");
      }
      const TermId position =
          backend::flatten(program_.terms, read.index, shape_of(program_.nodes[read.operand])).id();
      const double moved = real_at(convert(source->second, value.dtype()),
                                   static_cast<std::size_t>(number(position)));
      if (fmt::format("{}", moved) != fmt::format("{}", real_at(value, i))) fault(node, "index");
    }
  }

  Program& program_;
  Arithmetic math_;
  const rules::Point* point_ = nullptr;
  std::map<NodeId, Tensor> tensors_;
};

TEST_P(TextCases, HaveTheShapesAndIndicesThatAreExecuted) {
  std::mt19937 random(1);
  for (const Case& each : read_cases(GetParam())) {
    if (each.fails) continue;
    Program program = optimized(each.source);
    simplify_types(program, simplifier());
    Auditor auditor(program);
    for (int run = 0; run < 12; ++run) {
      outcome(program, draw_arguments(program, random),
              std::bind_front(&Auditor::observe, &auditor));
    }
    EXPECT_EQ(auditor.faults, "") << each.claim;
  }
}

TEST(Executable, IsInterruptedInAKernelAndBetweenTheElementsOfABatch) {
  const std::atomic<bool> stop = true;
  const auto run = [&](const char* text, const Tensor& n) {
    Executable executable(optimized(text), new_simplifier(), DeviceChoice::Cpu);
    return error_of([&] { static_cast<void>(executable.run({{"n", n}}, {.interrupt = &stop})); });
  };
  // Without a home there is no kernel cache to write to.
  unsetenv("HOME");
  EXPECT_EQ(run("(arange(n) % 7).sum()", Tensor::integer(std::int64_t{1} << 50U)), "interrupted");
  setenv("CXX", "false", 1);
  EXPECT_EQ(run("n + 1", Tensor(DType::U8, {3})), "interrupted");
}

TEST(Executable, IsInterruptedWhereItFallsBackToTheInterpreter) {
  // The dtype changes in the loop, so no kernel can be written.
  Executable executable(optimized("k: dim\nx = arange(3)\nfor i in range(k): x = x / 2\nreturn x"),
                        new_simplifier(), DeviceChoice::Cpu);
  const Arguments arguments{{"k", Tensor::integer(5)}};
  std::atomic<bool> stop = false;
  EXPECT_EQ(executable.run(arguments, {.interrupt = &stop}).statistics.device, "interpreter");
  stop = true;
  EXPECT_THROW(static_cast<void>(executable.run(arguments, {.interrupt = &stop})), rules::Error);
}

}  // namespace
}  // namespace shapesat::frontend
