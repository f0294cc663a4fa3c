#include "backend/codegen/cuda_kernel.h"

#include <algorithm>

#include "backend/codegen/cuda_schedules.h"

namespace shapesat::backend {
namespace {

Schedule write_statements(BodyWriter& writer, bool by_columns, bool is_fallback) {
  const Kernel& kernel = writer.kernel();
  if (!by_columns && !kernel.find_all(Operation::Reduce).empty())
    return write_rows(writer, !is_fallback);
  const auto found = is_fallback ? std::nullopt : find_transposition(writer.terms(), kernel);
  const std::optional<Schedule> tiles = found ? write_tiles(writer, *found) : std::nullopt;
  return tiles ? *tiles : write_packs(writer);
}

}  // namespace

CudaBody write_cuda_body(BodyWriter& writer, std::size_t number, bool by_columns,
                         bool is_fallback) {
  const Schedule schedule = write_statements(writer, by_columns, is_fallback);
  const Launch launch = writer.launch(number, schedule.blocks);
  constexpr std::string_view kBody = R"(template <class Index>
__device__ __forceinline__ void body_{}(const Index block{}) {{
{}}}
)";
  return {{fmt::format(kBody, number, declarations(writer.module(), launch.arguments, "Index"),
                       writer.text().str()),
           launch},
          schedule.suits.id()};
}

KernelCode write_cuda_entry(const Module& module, Terms& terms, std::size_t number,
                            std::span<const Launch> bodies) {
  Launch launch{.number = number};
  const auto name = [&](Argument argument) {
    const auto position = static_cast<std::size_t>(std::ranges::find(launch.arguments, argument) -
                                                   launch.arguments.begin());
    if (position == launch.arguments.size()) launch.arguments.push_back(argument);
    return parameter_name(module, argument, position);
  };
  Expr blocks = integer(terms, 0);
  Expr reach(terms, bodies[0].reach);
  Text narrow(1);
  Text wide(2);
  std::string first;
  for (const Launch& body : bodies) {
    blocks = blocks + Expr(terms, body.items);
    if (bodies.size() > 1) reach = reach.at_least(Expr(terms, body.reach)).at_least(blocks);
    std::string arguments = "block" + first;
    for (const Argument argument : body.arguments) arguments += ", " + name(argument);
    std::string condition = first.empty() ? "" : "else ";
    if (&body != &bodies.back()) {
      const std::string end = name({Argument::Kind::Index, blocks.id()});
      condition += fmt::format("if (block < {}) ", end);
      first = " - " + end;
    }
    narrow.line("{}body_{}<i32>({});", condition, body.number, arguments);
    wide.line("{}body_{}<i64>({});", condition, body.number, arguments);
  }
  launch.items = blocks.id();
  launch.work = bodies[0].work;
  launch.reach = reach.id();
  // The narrow variant is launched only if its blocks fit one grid.
  constexpr std::string_view kEntries = R"(KERNEL void kernel_{0}_32(const i64{1}) {{
  const i32 block = blockIdx.x;
{2}}}
KERNEL void kernel_{0}_64(const i64 blocks{1}) {{
  for (i64 block = blockIdx.x; block < blocks; block += gridDim.x) {{
{3}  }}
}}
)";
  return {fmt::format(kEntries, number, declarations(module, launch.arguments, "i64"), narrow.str(),
                      wide.str()),
          launch};
}

}  // namespace shapesat::backend
