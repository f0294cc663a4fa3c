#include "backend/runtime/nvrtc.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "backend/runtime/cache.h"
#include "backend/runtime/device.h"

namespace shapesat::backend {
namespace {

constexpr const char* kStandard = "--std=c++17";
/// Without contraction each operation rounds as NumPy's does.
constexpr const char* kRounding = "--fmad=false";
constexpr int kCompilationFailed = 6;

void check(const Library& library, int status, const char* function) {
  if (status == 0) return;
  const auto describe =
      reinterpret_cast<const char* (*)(int)>(library.address("nvrtcGetErrorString"));
  throw Unavailable(fmt::format("{} failed: {}", function, describe(status)));
}

template <class... Arguments>
void call(const Library& library, const char* function, Arguments... arguments) {
  check(library, Function<Arguments...>(library, function)(arguments...), function);
}

std::vector<int> architectures_of(const Library& library) {
  int count = 0;
  call(library, "nvrtcGetNumSupportedArchs", &count);
  std::vector<int> architectures(static_cast<std::size_t>(count));
  call(library, "nvrtcGetSupportedArchs", architectures.data());
  std::ranges::sort(architectures);
  return architectures;
}

}  // namespace

Nvrtc::Nvrtc(int architecture, int major)
    : architecture_(architecture),
      library_(Library::open_toolkit(
          "nvrtc", major,
          [&](const Library& found) { return architectures_of(found).at(0) <= architecture; })),
      architectures_(architectures_of(library_)) {
  int minor = 0;
  call(library_, "nvrtcVersion", &major, &minor);
  version_ = fmt::format("NVRTC {}.{}", major, minor);
  // NVRTC asks the loader for this by its bare name.
  library_.load_neighbour(fmt::format("libnvrtc-builtins.so.{}.{}", major, minor));
}

std::string Nvrtc::compile(const std::string& source, const std::string& target) const {
  const Function<void**> destroy(library_, "nvrtcDestroyProgram");
  void* program = nullptr;
  const char* const* no_headers = nullptr;
  call(library_, "nvrtcCreateProgram", &program, source.c_str(), "kernels.cu", 0, no_headers,
       no_headers);
  const std::shared_ptr<void> owner(program, [&](void* done) { destroy(&done); });
  const auto fetch = [&](const char* measure, const char* copy) {
    std::size_t size = 0;
    call(library_, measure, program, &size);
    std::string bytes(size, '\0');
    call(library_, copy, program, bytes.data());
    return bytes;
  };

  const std::string architecture = "--gpu-architecture=" + target;
  const std::array options{architecture.c_str(), kStandard, kRounding};
  const Function<void*, int, const char* const*> compile_program(library_, "nvrtcCompileProgram");
  const int status = compile_program(program, options.size(), options.data());
  if (status == kCompilationFailed) {
    throw rules::Error(
        {}, "NVRTC refused the kernels:\n" + fetch("nvrtcGetProgramLogSize", "nvrtcGetProgramLog"));
  }
  check(library_, status, compile_program.name());
  return target.starts_with("sm_") ? fetch("nvrtcGetCUBINSize", "nvrtcGetCUBIN")
                                   : fetch("nvrtcGetPTXSize", "nvrtcGetPTX");
}

std::string Nvrtc::ptx(const std::string& source) const {
  const std::string text = compile(source, fmt::format("compute_{}", architecture_));
  return text.substr(0, text.find('\0'));
}

Nvrtc::Image Nvrtc::image(const std::string& source) const {
  const auto after = std::ranges::upper_bound(architectures_, architecture_);
  if (after == architectures_.begin()) {
    throw Unavailable(
        fmt::format("{} cannot compile for this GPU, which is sm_{}", version_, architecture_));
  }
  const int nearest = *std::prev(after);
  const std::string target =
      fmt::format("{}_{}", nearest == architecture_ ? "sm" : "compute", nearest);
  const CacheEntry entry(
      fmt::format("{} {} {} {}\n{}", version_, target, kStandard, kRounding, source));
  if (auto cached = entry.read()) return {*std::move(cached), false};
  Image image{compile(source, target), true};
  entry.write(image.bytes);
  return image;
}

}  // namespace shapesat::backend
