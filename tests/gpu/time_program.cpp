// Times a program whose inputs are already on its device, as a library's caller would run it.
//
//   shapesat_time FILE cpu|cuda none|default RUNS OUT_FOLDER NAME=VALUE...
//
// It prints the first run's statistics, the median seconds of a run, and the mean
// processor time of one.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <span>
#include <utility>

#include "backend/files.h"
#include "backend/npy.h"
#include "backend/runtime/device.h"
#include "backend/runtime/driver.h"
#include "frontend/lower/execute.h"
#include "frontend/passes/optimize.h"
#include "frontend/read/read.h"
#include "rules/load/loader.h"

namespace shapesat {
namespace {

using backend::Tensor;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kFixedWords = 6;
constexpr int kBatches = 5;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void* create_stream() {
  constexpr unsigned kNonBlocking = 1;
  const backend::Gpu& gpu = backend::Gpu::get(0);
  const backend::CurrentContext current(gpu);
  void* stream = nullptr;
  gpu.driver->call(backend::Function<void**, unsigned>(gpu.driver->library, "cuStreamCreate"),
                   &stream, kNonBlocking);
  return stream;
}

frontend::Arguments place(std::span<const std::string> words, backend::Device& device) {
  frontend::Arguments arguments;
  for (const std::string& word : words) {
    const std::string name = word.substr(0, word.find('='));
    const std::string value = word.substr(name.size() + 1);
    if (!value.ends_with(".npy")) {
      arguments[name] = Tensor::integer(std::stoll(value));
      continue;
    }
    const Tensor tensor = backend::read_npy(value);
    arguments[name] =
        Tensor(tensor.dtype(), tensor.shape(), device.to_device(tensor), device.gpu());
    device.wait();
  }
  return arguments;
}

void time_program(const std::vector<std::string>& words) {
  const bool on_gpu = words[2] == "cuda";
  const auto device = on_gpu ? backend::open_gpu(0) : backend::open_cpu();
  const frontend::RunOptions options{.stream = on_gpu ? create_stream() : nullptr,
                                     .keep_on_gpu = true};
  device->use_stream(options.stream);
  const frontend::Arguments arguments = place(std::span(words).subspan(kFixedWords), *device);

  const Clock::time_point start = Clock::now();
  rules::Simplifier simplifier(
      std::make_shared<rules::RuleSet>(rules::load_standard_rules()),
      {.effort = words[3] == "none" ? rules::Effort::None : rules::Effort::Default});
  frontend::Program program = frontend::read_program(
      std::make_shared<rules::Source>(rules::Source{words[1], backend::read_file(words[1])}),
      simplifier);
  optimize(program, simplifier);
  const double reading = seconds_since(start);
  frontend::Executable executable(
      std::move(program), std::move(simplifier),
      on_gpu ? frontend::DeviceChoice::Cuda : frontend::DeviceChoice::Cpu);
  frontend::RunResult first = executable.run(arguments, options);
  first.statistics.compile_seconds += reading;
  for (Tensor& output : first.outputs) {
    if (output.gpu()) output = device->to_host(output);
  }
  backend::write_npy_folder(words[5], std::exchange(first.outputs, {}));

  const int runs = std::stoi(words[4]);
  std::vector<double> times(kBatches);
  const std::clock_t clock_before = std::clock();
  for (double& time : times) {
    const Clock::time_point before = Clock::now();
    for (int run = 0; run < runs; ++run) static_cast<void>(executable.run(arguments, options));
    device->wait();
    time = seconds_since(before) / std::max(runs, 1);
  }
  const double cpu_seconds = static_cast<double>(std::clock() - clock_before) / CLOCKS_PER_SEC;
  std::ranges::sort(times);
  fmt::print("{}median seconds: {:.9f}\ncpu seconds: {:.9f}\n", to_string(first.statistics),
             times[kBatches / 2], cpu_seconds / (kBatches * std::max(runs, 1)));
}

}  // namespace
}  // namespace shapesat

int main(int count, char** words) {
  try {
    if (static_cast<std::size_t>(count) < shapesat::kFixedWords) {
      throw std::invalid_argument(
          "usage: shapesat_time FILE cpu|cuda none|default RUNS OUT_FOLDER NAME=VALUE...");
    }
    shapesat::time_program({words, words + count});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
