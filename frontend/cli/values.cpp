#include "frontend/cli/values.h"

#include <fmt/format.h>

#include <csignal>
#include <filesystem>

#include "backend/files.h"
#include "backend/npy.h"
#include "frontend/api/access.h"
#include "rules/text/literal.h"

namespace shapesat::cli {
namespace {

/// NumPy's limits: beyond this many elements, it shows this many at each end of an axis.
constexpr std::size_t kElementsShown = 1'000;
constexpr std::int64_t kEdgeItems = 3;

Tensor read_value(const std::string& name, const std::string& value) {
  if (value == "True" || value == "False") {
    return {.dtype = DType::Bool, .data = std::make_shared<std::uint8_t>(value == "True" ? 1 : 0)};
  }
  const bool negative = value.starts_with('-');
  const std::string digits = value.substr(negative || value.starts_with('+') ? 1 : 0);
  if (const auto magnitude = digits.empty() ? std::nullopt : rules::integer_value(digits)) {
    const rules::Wide number = negative ? -*magnitude : *magnitude;
    if (!rules::fits_int64(number)) throw Error(fmt::format("{}={} is beyond int64", name, value));
    return Tensor::integer(static_cast<std::int64_t>(number));
  }
  std::error_code ignored;
  if (!value.ends_with(".npy") && !std::filesystem::exists(value, ignored)) {
    throw Error(fmt::format("{}={}: expected an integer or a .npy file", name, value));
  }
  return api::to_public(backend::read_npy(value));
}

/// The shortest text that reads back as the same number, and not as an integer.
template <class Float>
std::string float_text(Float value) {
  const std::string text = fmt::format("{}", value);
  return text.find_first_of(".ein") == std::string::npos ? text + ".0" : text;
}

std::string element_text(const backend::Tensor& tensor, std::size_t index) {
  switch (tensor.dtype()) {
    case backend::DType::Bool:
      return tensor.elements<std::uint8_t>()[index] != 0 ? "True" : "False";
    case backend::DType::U8:
      return std::to_string(tensor.elements<std::uint8_t>()[index]);
    case backend::DType::I32:
      return std::to_string(tensor.elements<std::int32_t>()[index]);
    case backend::DType::I64:
      return std::to_string(tensor.elements<std::int64_t>()[index]);
    case backend::DType::F16:
    case backend::DType::BF16:
      return float_text(
          backend::from_short_float(tensor.dtype(), tensor.elements<std::uint16_t>()[index]));
    case backend::DType::F32:
      return float_text(tensor.elements<float>()[index]);
    case backend::DType::F64:
      return float_text(tensor.elements<double>()[index]);
  }
  return {};
}

/// Appends the block whose index along the axes before `axis` is `block`, in row-major order.
void append_block(std::string& text, const backend::Tensor& tensor, std::size_t axis,
                  std::int64_t block) {
  if (axis == tensor.rank()) {
    text += element_text(tensor, static_cast<std::size_t>(block));
    return;
  }
  const std::int64_t extent = tensor.shape()[axis];
  const bool shortened = tensor.size() > kElementsShown && extent > 2 * kEdgeItems;
  const std::string separator =
      axis + 1 == tensor.rank() ? ", " : ",\n" + std::string(axis + 1, ' ');
  text += '[';
  for (std::int64_t i = 0; i < extent; ++i) {
    if (i > 0) text += separator;
    if (shortened && i == kEdgeItems) {
      (text += "...") += separator;
      i = extent - kEdgeItems;
    }
    append_block(text, tensor, axis + 1, block * extent + i);
  }
  text += ']';
}

}  // namespace

std::map<std::string, Tensor> read_inputs(std::span<const std::string> arguments) {
  std::map<std::string, Tensor> inputs;
  for (const std::string& argument : arguments) {
    const std::string name = argument.substr(0, argument.find('='));
    if (inputs.contains(name)) throw Error(fmt::format("`{}` is given twice", name));
    inputs[name] = read_value(name, argument.substr(name.size() + 1));
  }
  return inputs;
}

void write_outputs(const std::string& folder, std::span<const Tensor> outputs) {
  std::vector<backend::Tensor> tensors;
  for (const Tensor& output : outputs) tensors.push_back(api::to_internal(output));
  // A file beyond `ulimit -f` then fails as one on a full disk does.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  const backend::HeldSignals held;
  backend::write_npy_folder(folder, tensors);
}

std::string describe(const Tensor& tensor) {
  const backend::Tensor values = api::to_internal(tensor);
  std::string text =
      values.rank() > 0 ? backend::describe(values.dtype(), values.shape()) + '\n' : "";
  if (values.size() == 0) return text + "[]";
  append_block(text, values, 0, 0);
  return text;
}

}  // namespace shapesat::cli
