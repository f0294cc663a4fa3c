// Any bytes are an array that they have room for, or get an error that names the file.
#include "backend/npy.h"

#include <algorithm>
#include <sstream>

#include "tests/random/fuzz/oracle.h"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using shapesat::fuzz::expect;
  namespace backend = shapesat::backend;
  std::istringstream stream(std::string(data, size));
  try {
    const backend::Tensor tensor = backend::read_npy(stream, "fuzz.npy");
    const std::string type = describe(tensor.dtype(), tensor.shape());
    expect(tensor.bytes() < size, "the file holds the array", type);
    if (tensor.dtype() == backend::DType::Bool) {
      const auto is_truth = [](std::uint8_t byte) { return byte <= 1; };
      expect(std::ranges::all_of(tensor.elements<std::uint8_t>(), is_truth), "bools are 0 or 1",
             type);
    } else {
      const auto bytes = std::span(reinterpret_cast<const char*>(tensor.data()), tensor.bytes());
      std::array<std::ptrdiff_t, 256> spare{};
      for (const char byte : std::span(data, size)) ++spare[static_cast<unsigned char>(byte)];
      for (const char byte : bytes) --spare[static_cast<unsigned char>(byte)];
      expect(std::ranges::min(spare) >= 0, "each byte of the array comes from the file", type);
    }
  } catch (const shapesat::rules::Error& error) {
    expect(error.message().starts_with("fuzz.npy: "), "an error names the file", error.what());
  }
  return 0;
}
