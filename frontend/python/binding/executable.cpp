// Compiled programs. Arrays come and go through DLPack, without copies.
#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

#include "backend/runtime/driver.h"
#include "frontend/python/binding/engine.h"

namespace shapesat::python {
namespace {

using Array = nb::ndarray<nb::ro>;
using Code = nb::dlpack::dtype_code;

constexpr nb::dlpack::dtype element(Code code, std::uint8_t bits) {
  return {static_cast<std::uint8_t>(code), bits, 1};
}

/// In the order of `DType`.
constexpr std::array kElements{element(Code::Bool, 8),   element(Code::UInt, 8),
                               element(Code::Int, 32),   element(Code::Int, 64),
                               element(Code::Float, 16), element(Code::Float, 32),
                               element(Code::Float, 64)};

bool is_dense(const Array& array) {
  if (array.size() == 0) return true;
  std::int64_t expected = 1;
  for (std::size_t axis = array.ndim(); axis-- > 0;) {
    if (array.shape(axis) != 1 && array.stride(axis) != expected) return false;
    expected *= static_cast<std::int64_t>(array.shape(axis));
  }
  return reinterpret_cast<std::uintptr_t>(array.data()) % array.itemsize() == 0;
}

/// The result lasts as long as `array`.
Tensor borrow(const std::string& name, const Array& array) {
  const auto refuse = [&](const char* expected) {
    throw nb::type_error((name + ": expected " + expected).c_str());
  };
  const auto* const found = std::ranges::find(kElements, array.dtype());
  if (found == kElements.end()) {
    refuse("one of bool, uint8, int32, int64, float16, float32, float64");
  }
  const bool is_on_gpu = array.device_type() == nb::device::cuda::value;
  if (!is_on_gpu && array.device_type() != nb::device::cpu::value) {
    refuse("an array on the CPU or on CUDA");
  }
  if (!is_dense(array)) refuse("a contiguous and aligned array, as one on a GPU is never copied");
  return {.dtype = static_cast<DType>(found - kElements.begin()),
          .shape = {array.shape_ptr(), array.shape_ptr() + array.ndim()},
          .data = {const_cast<void*>(array.data()), [](void*) {}},
          .gpu = is_on_gpu ? std::optional(array.device_id()) : std::nullopt};
}

template <class Framework>
nb::object share(const Tensor& tensor) {
  using Memory = std::shared_ptr<void>;
  const nb::capsule owner(new Memory(tensor.data),
                          [](void* memory) noexcept { delete static_cast<Memory*>(memory); });
  const std::vector<std::size_t> shape(tensor.shape.begin(), tensor.shape.end());
  return nb::cast(nb::ndarray<Framework>(
      tensor.data.get(), shape.size(), shape.data(), owner, nullptr,
      kElements[static_cast<std::size_t>(tensor.dtype)],
      tensor.gpu ? nb::device::cuda::value : nb::device::cpu::value, tensor.gpu.value_or(0)));
}

/// After this the caller may free its inputs, and read the outputs on any stream.
void wait_for(int ordinal) {
  const backend::Gpu& gpu = backend::Gpu::get(ordinal);
  const backend::CurrentContext current(gpu);
  gpu.driver->call(gpu.driver->synchronize, nullptr);
}

class Function {
 public:
  /// `engine` must be used by nothing else, as its runs take the engine's turn.
  Function(Engine& engine, const Program& program, Device device)
      : worker_(engine.worker),
        executable_(worker_.compute([&] { return engine.simplifier.compile(program, device); })) {}

  nb::list run(const std::vector<std::pair<std::string, Array>>& arrays) {
    std::map<std::string, Tensor> inputs;
    std::optional<int> gpu;
    for (const auto& [name, array] : arrays) {
      const Tensor& input = inputs[name] = borrow(name, array);
      if (input.gpu) gpu = input.gpu;
    }
    nb::list results;
    for (const Tensor& output : worker_.compute([&] {
           std::vector<Tensor> outputs = executable_.run(inputs);
           if (gpu) wait_for(*gpu);
           return outputs;
         })) {
      results.append(output.gpu ? share<nb::array_api>(output) : share<nb::numpy>(output));
    }
    return results;
  }

  std::vector<std::string> notes() {
    return worker_.compute([&] { return executable_.notes(); });
  }

 private:
  Worker& worker_;
  Executable executable_;
};

}  // namespace

void bind_executable(nb::module_& module) {
  nb::enum_<Device>(module, "Device")
      .value("auto", Device::Auto)
      .value("cpu", Device::Cpu)
      .value("cuda", Device::Cuda)
      .value("interpreter", Device::Interpreter);
  nb::class_<Function>(module, "Executable")
      .def(nb::init<Engine&, const Program&, Device>(), nb::keep_alive<1, 2>())
      .def("run", &Function::run)
      .def("notes", &Function::notes);
}

}  // namespace shapesat::python
