#include "backend/plan/standalone.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "backend/codegen/exact_writer.h"

namespace shapesat::backend {
namespace {

/// One parameter of the entry point.
struct EntryParameter {
  std::string type;
  std::string name;
  std::string meaning;
};

/// In types that C knows.
std::string_view c_type(DType dtype) {
  constexpr std::array<std::string_view, 8> kTypes{
      "unsigned char",  "unsigned char",  "int",   "long long",
      "unsigned short", "unsigned short", "float", "double"};
  return kTypes[static_cast<std::size_t>(dtype)];
}

std::vector<EntryParameter> parameters_of(const Plan& plan) {
  const Module& module = plan.module;
  std::vector<EntryParameter> parameters;
  for (const Input& input : module.inputs) {
    const DType dtype = module.buffers[input.buffer];
    parameters.push_back({fmt::format("const {}*", c_type(dtype)),
                          buffer_name(module, input.buffer) + "_data",
                          fmt::format("{}, of dtype {} and rank {}", comment_text(input.name),
                                      name(dtype), input.rank)});
  }
  for (std::size_t k = 0; k < module.parameters.size(); ++k) {
    parameters.push_back(
        {"long long", fmt::format("a{}", k), comment_text(module.parameters[k].name)});
  }
  for (std::size_t k = 0; k < module.outputs.size(); ++k) {
    const Output& output = module.outputs[k];
    if (!output.buffer) {
      parameters.push_back({"long long*", fmt::format("out{}_value", k), "receives a number"});
      continue;
    }
    const DType dtype = module.buffers[*output.buffer];
    parameters.push_back({fmt::format("{}**", c_type(dtype)), fmt::format("out{}_data", k),
                          fmt::format("receives new memory, of dtype {}", name(dtype))});
    parameters.push_back({"long long*", fmt::format("out{}_shape", k),
                          fmt::format("receives its extents, {} in all", output.shape.size())});
  }
  if (plan.target == Target::Cuda)
    parameters.push_back({"cudaStream_t", "stream", "takes all the work"});
  return parameters;
}

class HostWriter {
 public:
  explicit HostWriter(Plan& plan)
      : plan_(&plan), module_(&plan.module), exact_(plan.module.terms, text_) {}

  std::string write() {
    text_.put(plan_->target == Target::Cuda ? "const Gpu device{stream};"
                                            : "[[maybe_unused]] const Cpu device{};");
    declare();
    write_block(module_->steps);
    if (plan_->reports) write_status_check();
    write_outputs();
    return text_.str();
  }

  void operator()(const Require& check) {
    text_.line("if (!{}) throw Stop{{{}}};", number(check.condition), message(check.failure));
  }

  void operator()(const Assign& assign) {
    // The values are taken first, since the targets may be among them.
    std::vector<std::string> statements;
    const bool several = assign.variables.size() + assign.buffers.size() > 1;
    const auto set = [&](const std::string& target, std::string value) {
      if (several) {
        text_.line("const auto next{} = {};", copies_, value);
        value = fmt::format("next{}", copies_++);
      }
      statements.push_back(fmt::format("{} = {};", target, value));
    };
    text_.open("");
    exact_.enter();
    for (const auto& [variable, value] : assign.variables)
      set(variable_name(variable), number(value));
    for (const auto& [to, from] : assign.buffers) set(buffer(to), buffer(from));
    for (const std::string& statement : statements) text_.put(statement);
    exact_.leave();
    text_.close();
    if (!assign.variables.empty()) exact_.forget();
  }

  void operator()(const Allocate& allocate) {
    text_.line("{} = device.allocate(byte_size({}, {{{}}}));", buffer(allocate.buffer),
               width(module_->buffers[allocate.buffer]), fmt::join(numbers(allocate.shape), ", "));
  }

  void operator()(const Upload& upload) {
    const std::string bytes(static_cast<const char*>(upload.constant.memory().get()),
                            upload.constant.bytes());
    text_.line("{} = device.upload({}, {});", buffer(upload.buffer), string_literal(bytes),
               bytes.size());
  }

  void operator()(const Read& read) {
    text_.line("{} = device.read({});", variable_name(read.variable), buffer(read.buffer));
    exact_.forget();
  }

  void operator()(const Kernel& /*none is left in a plan*/) {}

  void operator()(const Product& product) {
    const auto matrices = [this](const Product::Operand& operand) {
      return fmt::format("{{{}, {}, {}}}", buffer(operand.buffer), operand.transposed,
                         operand.batched);
    };
    const DType dtype = module_->buffers[product.result];
    text_.line(
        "multiply<{}>(stream, CUDA_R_{}{}F, {}, {}, {}, {});", dtype == DType::F64 ? "f64" : "f32",
        8 * width(dtype), dtype == DType::BF16 ? "B" : "", matrices(product.left),
        matrices(product.right), buffer(product.result),
        fmt::join(numbers({product.batch, product.rows, product.columns, product.depth}), ", "));
  }

  void operator()(const Branch& branch) {
    write_nested(fmt::format("if ({})", number(branch.condition)), branch.then);
    if (!branch.otherwise.empty()) write_nested("else", branch.otherwise);
  }

  void operator()(const While& loop) {
    exact_.forget();
    text_.open("while (true)");
    text_.line("if (!{}) break;", number(loop.condition));
    write_block(loop.body);
    text_.close();
    exact_.forget();
  }

  void operator()(const Release& release) { text_.line("{}.reset();", buffer(release.buffer)); }

  void operator()(const Launch& launch) {
    std::string arguments;
    for (const Argument& argument : launch.arguments) arguments += ", " + spell(argument);
    const std::string items = number(launch.items);
    const std::string reach = number(launch.reach);
    if (plan_->target == Target::Cuda) {
      text_.line("device.launch(is_narrow({0}) ? kernel_{1}_32 : kernel_{1}_64, {2}{3});", reach,
                 launch.number, items, arguments);
      return;
    }
    text_.line("static_cast<void>({});  // No index is larger, and this did not overflow.", reach);
    text_.open(fmt::format(
        "parallel_for({}, {}, std::thread::hardware_concurrency(), [&](i64 first, i64 last)", items,
        number(launch.work)));
    text_.line("kernel_{}(first, last{});", launch.number, arguments);
    text_.close(");");
  }

 private:
  [[nodiscard]] std::string buffer(BufferId id) const { return buffer_name(*module_, id); }
  [[nodiscard]] std::string variable_name(TermId variable) const {
    return fmt::format("s{}", module_->terms[variable].value);
  }

  [[nodiscard]] std::string message(FailureId id) const {
    const Failure& failure = module_->failures[id];
    // The place without the file's name, which belongs to the machine that the code was made on.
    std::string place = to_string(failure.place);
    if (!place.empty()) place = place.substr(failure.place.source->name.size() + 1) + ": ";
    return string_literal(place + failure.message);
  }

  std::string number(TermId id) {
    const ExactWriter::Number result = exact_.write(id);
    return result.checked ? "exactly(" + result.name + ")" : result.name;
  }

  std::vector<std::string> numbers(const std::vector<TermId>& ids) {
    std::vector<std::string> result;
    result.reserve(ids.size());
    for (const TermId id : ids) result.push_back(number(id));
    return result;
  }

  std::string spell(const Argument& argument) {
    using Kind = Argument::Kind;
    if (argument.kind == Kind::Status) return "static_cast<u64*>(status.get())";
    if (argument.kind == Kind::Divisor) return "make_divisor(" + number(argument.id) + ")";
    if (argument.kind > Kind::Status) return number(argument.id);
    return fmt::format("static_cast<{}*>({}.get())", type_name(module_->buffers[argument.id]),
                       buffer(argument.id));
  }

  void declare() {
    for (std::size_t k = 0; k < module_->parameters.size(); ++k) {
      const TermId variable = module_->parameters[k].variable;
      exact_.bind(variable, fmt::format("a{}", k));
      if (module_->terms.variable_of(variable).sort != rules::Sort::Dim) continue;
      text_.line("if (a{} < 0) throw Stop{{\"a size is negative\"}};", k);
    }
    std::set<TermId> variables;
    for_each_step(module_->steps, [&](const Step& step) {
      if (const auto* read = std::get_if<Read>(&step)) variables.insert(read->variable);
      if (const auto* assign = std::get_if<Assign>(&step)) {
        for (const auto& [variable, value] : assign->variables) variables.insert(variable);
      }
    });
    for (const TermId variable : variables) {
      exact_.bind(variable, variable_name(variable));
      text_.line("[[maybe_unused]] i64 {} = 0;", variable_name(variable));
    }
    for (BufferId id = 0; id < module_->buffers.size(); ++id) {
      const bool given = std::ranges::count(module_->inputs, id, &Input::buffer) > 0;
      text_.line("Buffer {}{};", buffer(id), given ? " = borrow(" + buffer(id) + "_data)" : "");
    }
    if (plan_->reports) {
      text_.put("static const i64 nothing_failed = -1;");
      text_.put("const Buffer status = device.upload(&nothing_failed, sizeof nothing_failed);");
    }
  }

  void write_block(const Block& block) {
    for (const Step& step : block) visit_step(*this, step);
  }

  void write_nested(std::string_view header, const Block& block) {
    text_.open(header);
    exact_.enter();
    write_block(block);
    exact_.leave();
    text_.close();
  }

  void write_status_check() {
    text_.open("if (const i64 key = device.read(status); key != nothing_failed)");
    text_.open("static const char* const failures[] =");
    for (FailureId id = 0; id < module_->failures.size(); ++id)
      text_.line("{},  // {}", message(id), id);
    text_.close(";");
    text_.put("static thread_local char text[1024];");
    text_.line(
        "std::snprintf(text, sizeof text, \"%s, at element %lld\", failures[key % (1 << {0})], key "
        ">> {0});",
        kFailureBits);
    text_.put("throw Stop{text};");
    text_.close();
  }

  /// Nothing is handed over until nothing can fail any more.
  void write_outputs() {
    std::vector<std::string> statements;
    const auto give = [&](const std::string& target, TermId id) {
      text_.line("const i64 next{} = {};", copies_, number(id));
      statements.push_back(fmt::format("{} = next{};", target, copies_++));
    };
    for (std::size_t k = 0; k < module_->outputs.size(); ++k) {
      const Output& output = module_->outputs[k];
      if (!output.buffer) {
        give(fmt::format("*out{}_value", k), output.scalar);
        continue;
      }
      for (std::size_t axis = 0; axis < output.shape.size(); ++axis) {
        give(fmt::format("out{}_shape[{}]", k, axis), output.shape[axis]);
      }
      statements.push_back(fmt::format("*out{}_data = static_cast<{}*>(device.hand_over({}));", k,
                                       type_name(module_->buffers[*output.buffer]),
                                       buffer(*output.buffer)));
    }
    for (const std::string& statement : statements) text_.put(statement);
  }

  Plan* plan_;
  Module* module_;
  Text text_{1};
  ExactWriter exact_;
  std::size_t copies_ = 0;
};

constexpr std::string_view kFile = R"(// Generated by shapesat. It builds by itself:
//
//   {build}
//
// shapesat_run returns a null pointer, or else a message and no output. Tensors are dense and
// row-major. {memory}
//
{parameters}
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
{includes}
#ifndef SHAPESAT_ENTRY
#define SHAPESAT_ENTRY shapesat_run
#endif

namespace {{

{code}
}}  // namespace

extern "C" const char* SHAPESAT_ENTRY({declarations}) {{
  try {{
    run({names});
    return nullptr;
  }} catch (const Stop& stop) {{
    return stop.message;
  }} catch (const std::bad_alloc&) {{
    return "out of memory";
  }}
}}
)";

}  // namespace

std::string standalone_source(Plan plan) {
  std::string described;
  std::vector<std::string> declarations;
  std::vector<std::string> names;
  for (const EntryParameter& parameter : parameters_of(plan)) {
    described += fmt::format("//   {:<12}{}\n", parameter.name, parameter.meaning);
    declarations.push_back(parameter.type + " " + parameter.name);
    names.push_back(parameter.name);
  }
  const std::string code = fmt::format("{}void run({}) {{\n{}}}\n", plan.functions,
                                       fmt::join(declarations, ", "), HostWriter(plan).write());
  const auto file = [&](std::string_view build, std::string_view memory, std::string_view includes,
                        const std::string& whole) {
    return fmt::format(kFile, fmt::arg("build", build), fmt::arg("memory", memory),
                       fmt::arg("parameters", described), fmt::arg("includes", includes),
                       fmt::arg("code", whole),
                       fmt::arg("declarations", fmt::to_string(fmt::join(declarations, ", "))),
                       fmt::arg("names", fmt::to_string(fmt::join(names, ", "))));
  };
  if (plan.target == Target::Cpu) {
    return file(
        "c++ -std=c++17 -O3 -march=native -fopenmp-simd -ffp-contract=off -fno-math-errno -pthread "
        "-c program.cpp",
        "The caller releases the outputs with free.",
        "#include <system_error>\n#include <thread>\n#include <vector>\n",
        with_support({"launch.h", "cpu.inc", "common.inc", "checked.inc", "host.inc"}, code));
  }
  return file(
      plan.multiplies
          ? "nvcc -std=c++17 -arch=native --fmad=false -c program.cu  # link with -lcublas"
          : "nvcc -std=c++17 -arch=native --fmad=false -c program.cu",
      "They lie on the GPU, and the caller releases the outputs with cudaFreeAsync.",
      fmt::format(
          "{}\n#include <cuda_runtime.h>\n\n#define KERNEL __global__ __launch_bounds__(256)\n",
          plan.multiplies ? "#include <map>\n\n#include <cublas_v2.h>" : ""),
      with_support({"launch.h", "common.inc", "checked.inc", "cuda.inc", "host.inc"}, code));
}

}  // namespace shapesat::backend
