// Compiled programs. Arrays come and go through DLPack, without copies.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

#include "backend/runtime/event.h"
#include "frontend/api/access.h"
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
                               element(Code::Float, 16), element(Code::Bfloat, 16),
                               element(Code::Float, 32), element(Code::Float, 64)};
constexpr std::array kNames{"bool",    "uint8",    "int32",   "int64",
                            "float16", "bfloat16", "float32", "float64"};
/// NumPy has no `bf16` of its own, so it carries the bits.
constexpr nb::dlpack::dtype kBits = element(Code::UInt, 16);

void* as_pointer(std::uintptr_t handle) {
  return reinterpret_cast<void*>(handle);  // NOLINT(performance-no-int-to-ptr)
}

/// To NumPy any byte but 0 is true, and images are known to hold 255.
Tensor with_plain_bools(const Tensor& tensor) {
  const backend::Tensor bytes = api::to_internal(tensor).dense();
  const std::span given = bytes.elements<std::uint8_t>();
  if (std::ranges::all_of(given, [](std::uint8_t byte) { return byte <= 1; }))
    return api::to_public(bytes);
  const backend::Tensor plain(bytes.dtype(), bytes.shape());
  std::ranges::transform(given, plain.elements<std::uint8_t>().begin(),
                         [](std::uint8_t byte) { return byte != 0; });
  return api::to_public(plain);
}

/// Another library's array, which lasts as long as this does.
struct Borrowed {
  Borrowed(const Array& lent, bool holds_bits) : array(lent) {
    const auto* const found = std::ranges::find(kElements, array.dtype());
    if (found == kElements.end() && !(holds_bits && array.dtype() == kBits))
      throw nb::type_error(fmt::format("expected one of {}", fmt::join(kNames, ", ")).c_str());
    const bool is_on_gpu = array.device_type() == nb::device::cuda::value ||
                           array.device_type() == nb::device::cuda_managed::value;
    if (!is_on_gpu && array.device_type() != nb::device::cpu::value &&
        array.device_type() != nb::device::cuda_host::value) {
      throw nb::type_error("expected an array on the CPU or on CUDA");
    }
    tensor = {.dtype = holds_bits ? DType::BF16 : static_cast<DType>(found - kElements.begin()),
              .shape = {array.shape_ptr(), array.shape_ptr() + array.ndim()},
              .data = {const_cast<void*>(array.data()), [](void*) {}},
              .gpu = is_on_gpu ? std::optional(array.device_id()) : std::nullopt,
              .strides = {array.stride_ptr(), array.stride_ptr() + array.ndim()}};
    if (tensor.dtype == DType::Bool && !is_on_gpu) tensor = with_plain_bools(tensor);
  }

  Array array;
  Tensor tensor;
};

template <class Framework>
nb::object share(const Tensor& tensor, nb::dlpack::dtype dtype) {
  using Memory = std::shared_ptr<void>;
  const nb::capsule owner(new Memory(tensor.data),
                          [](void* memory) noexcept { delete static_cast<Memory*>(memory); });
  const std::vector<std::size_t> shape(tensor.shape.begin(), tensor.shape.end());
  return nb::cast(nb::ndarray<Framework>(
      tensor.data.get(), shape.size(), shape.data(), owner, nullptr, dtype,
      tensor.gpu ? nb::device::cuda::value : nb::device::cpu::value, tensor.gpu.value_or(0)));
}

/// Holds one reference to the object whose memory it frees.
struct Owner {
  nb::handle object;

  void operator()(void* /*memory*/) const {
    const nb::gil_scoped_acquire gil;
    object.dec_ref();
  }
};

std::shared_ptr<void> allocate_with(nb::handle allocate, std::size_t bytes) {
  const nb::gil_scoped_acquire gil;
  nb::object owner = allocate(bytes);
  void* address = as_pointer(nb::cast<std::uintptr_t>(owner.attr("data_ptr")()));
  if (address == nullptr && bytes > 0) throw nb::type_error("the allocator gave no real memory");
  return {address, Owner{owner.release()}};
}

nb::object to_python(const Tensor& output) {
  const auto which = static_cast<std::size_t>(output.dtype);
  if (const auto* owner = std::get_deleter<Owner>(output.data))
    return nb::make_tuple("bytes", nb::make_tuple(owner->object, kNames[which], output.shape));
  if (output.gpu) return nb::make_tuple("device", share<nb::array_api>(output, kElements[which]));
  return nb::make_tuple(
      output.is_number ? "number" : "host",
      share<nb::numpy>(output, output.dtype == DType::BF16 ? kBits : kElements[which]));
}

class Function {
 public:
  /// `engine` must be used by nothing else, as its runs take the engine's turn.
  Function(Engine& engine, const Program& program, Device device)
      : worker_(engine.worker),
        executable_(worker_.compute([&] { return engine.simplifier.compile(program, device); })) {}

  nb::list run(const std::map<std::string, const Borrowed*>& arrays, std::uintptr_t stream,
               nb::handle allocate) {
    std::map<std::string, Tensor> inputs;
    for (const auto& [name, array] : arrays) inputs[name] = array->tensor;
    RunOptions options{.stream = as_pointer(stream)};
    if (!allocate.is_none())
      options.allocate = [allocate](std::size_t bytes) { return allocate_with(allocate, bytes); };
    nb::list results;
    for (const Tensor& output : worker_.compute([&] { return executable_.run(inputs, options); }))
      results.append(to_python(output));
    return results;
  }

  std::vector<std::string> notes() {
    return worker_.compute([&] { return executable_.notes(); });
  }

 private:
  Worker& worker_;
  Executable executable_;
};

void bind_event(nb::module_& module) {
  using backend::Event;
  nb::class_<Event>(module, "Event")
      .def("__init__",
           [](Event* event, int gpu, std::uintptr_t stream) {
             api::guarded([&] { new (event) Event(gpu, as_pointer(stream)); });
           })
      .def("is_done",
           [](const Event& event) { return api::guarded([&] { return event.is_done(); }); })
      .def(
          "wait", [](const Event& event) { api::guarded([&] { event.wait(); }); },
          nb::call_guard<nb::gil_scoped_release>())
      .def("precede", [](const Event& event, std::uintptr_t stream) {
        api::guarded([&] { event.precede(as_pointer(stream)); });
      });
}

}  // namespace

void bind_executable(nb::module_& module) {
  nb::enum_<Device>(module, "Device")
      .value("auto", Device::Auto)
      .value("cpu", Device::Cpu)
      .value("cuda", Device::Cuda)
      .value("interpreter", Device::Interpreter);
  nb::class_<Borrowed>(module, "Borrowed").def(nb::init<const Array&, bool>());
  nb::class_<Function>(module, "Executable")
      .def(nb::init<Engine&, const Program&, Device>(), nb::keep_alive<1, 2>())
      .def("run", &Function::run, nb::arg(), nb::arg(), nb::arg().none())
      .def("notes", &Function::notes);
  bind_event(module);
  module.def("set_package_folders", &backend::Library::set_package_folders);
}

}  // namespace shapesat::python
