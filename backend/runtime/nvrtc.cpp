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

}  // namespace

void Nvrtc::check(int status, const char* function) const {
  if (status == 0) return;
  const auto describe =
      reinterpret_cast<const char* (*)(int)>(library_.address("nvrtcGetErrorString"));
  throw Unavailable(fmt::format("{} failed: {}", function, describe(status)));
}

template <class... Arguments>
void Nvrtc::call(const char* function, Arguments... arguments) const {
  check(Function<Arguments...>(library_, function)(arguments...), function);
}

Nvrtc::Nvrtc(int major) : library_(Library::open_toolkit("nvrtc", major)) {
  int minor = 0;
  call("nvrtcVersion", &major, &minor);
  version_ = fmt::format("NVRTC {}.{}", major, minor);
  // NVRTC asks the loader for this by its bare name.
  library_.load_neighbour(fmt::format("libnvrtc-builtins.so.{}.{}", major, minor));
  int count = 0;
  call("nvrtcGetNumSupportedArchs", &count);
  architectures_.resize(static_cast<std::size_t>(count));
  call("nvrtcGetSupportedArchs", architectures_.data());
  std::ranges::sort(architectures_);
}

std::string Nvrtc::compile(const std::string& source, const std::string& target) const {
  const Function<void**> destroy(library_, "nvrtcDestroyProgram");
  void* program = nullptr;
  const char* const* no_headers = nullptr;
  call("nvrtcCreateProgram", &program, source.c_str(), "kernels.cu", 0, no_headers, no_headers);
  const std::shared_ptr<void> owner(program, [&](void* done) { destroy(&done); });
  const auto fetch = [&](const char* measure, const char* copy) {
    std::size_t size = 0;
    call(measure, program, &size);
    std::string bytes(size, '\0');
    call(copy, program, bytes.data());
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
  check(status, compile_program.name());
  return target.starts_with("sm_") ? fetch("nvrtcGetCUBINSize", "nvrtcGetCUBIN")
                                   : fetch("nvrtcGetPTXSize", "nvrtcGetPTX");
}

std::string Nvrtc::ptx(const std::string& source, int architecture) const {
  const std::string text = compile(source, fmt::format("compute_{}", architecture));
  return text.substr(0, text.find('\0'));
}

Nvrtc::Image Nvrtc::image(const std::string& source, int architecture) const {
  const auto after = std::ranges::upper_bound(architectures_, architecture);
  if (after == architectures_.begin()) {
    throw Unavailable(
        fmt::format("{} cannot compile for this GPU, which is sm_{}", version_, architecture));
  }
  const int nearest = *std::prev(after);
  const std::string target =
      fmt::format("{}_{}", nearest == architecture ? "sm" : "compute", nearest);
  const CacheEntry entry(
      fmt::format("{} {} {} {}\n{}", version_, target, kStandard, kRounding, source));
  if (auto cached = entry.read()) return {*std::move(cached), false};
  Image image{compile(source, target), true};
  entry.write(image.bytes);
  return image;
}

}  // namespace shapesat::backend
