#include "backend/npy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <charconv>
#include <deque>
#include <fstream>
#include <system_error>

#include "backend/files.h"
#include "rules/term/diagnostic.h"

namespace shapesat::backend {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
/// By `DType`. NumPy saves the `bfloat16` of ml_dtypes as two plain bytes.
constexpr std::array<std::string_view, 8> kCodes{"b1", "u1", "i4", "i8", "f2", "V2", "f4", "f8"};
constexpr char kNativeOrder = std::endian::native == std::endian::little ? '<' : '>';
/// Far above the header of any array with a plain dtype.
constexpr std::size_t kMaxHeaderBytes = 1 << 20;
constexpr std::size_t kHeaderAlignment = 64;

[[noreturn]] void refuse(const std::string& why) { throw rules::Error({}, why); }

struct Header {
  DType dtype = DType::F32;
  bool swapped = false;
  bool fortran_order = false;
  Shape shape;
};

/// Reads the Python dictionary that describes an array.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    unsigned seen = 0;
    expect("{");
    while (!accept("}")) {
      seen |= entry();
      if (!accept(",") && !rest_.starts_with('}')) malformed();
    }
    if (seen != 7) malformed();
    return header_;
  }

 private:
  [[noreturn]] static void malformed() { refuse("its .npy header is malformed"); }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed();
  }

  std::string_view quoted() {
    const bool single = accept("'");
    if (!single) expect("\"");
    const std::string_view text = rest_.substr(0, rest_.find(single ? '\'' : '"'));
    if (text.size() == rest_.size()) malformed();
    rest_.remove_prefix(text.size() + 1);
    return text;
  }

  /// Returns a bit that stands for its key.
  unsigned entry() {
    const std::string_view key = quoted();
    expect(":");
    if (key == "descr") {
      dtype();
      return 1;
    }
    if (key == "shape") {
      shape();
      return 2;
    }
    if (key != "fortran_order") malformed();
    header_.fortran_order = accept("True");
    if (!header_.fortran_order) expect("False");
    return 4;
  }

  void dtype() {
    if (accept("[")) refuse("structured arrays are not supported: save one field");
    const std::string_view written = quoted();
    const bool has_order = written.find_first_of("<>|=") == 0;
    const std::string_view code = written.substr(has_order ? 1 : 0);
    if (code.starts_with('O')) refuse("it holds pickled Python objects: save an array of numbers");
    const auto* found = std::ranges::find(kCodes, code);
    if (found == kCodes.end()) {
      std::string shown(written.substr(0, 16));
      std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
      refuse(
          "dtype '" + shown +
          "' is not supported: save it as float16, float32, float64, uint8, int32, int64 or bool");
    }
    header_.dtype = static_cast<DType>(found - kCodes.begin());
    header_.swapped = written.find_first_of("<>") == 0 && written[0] != kNativeOrder;
  }

  void shape() {
    header_.shape.clear();
    expect("(");
    while (!accept(")")) {
      std::int64_t extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc{}) malformed();
      if (header_.shape.size() == kMaxRank) refuse("it has more than 64 axes");
      header_.shape.push_back(extent);
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      accept("L");  // Python 2 wrote this suffix.
      if (!accept(",") && !rest_.starts_with(')')) malformed();
    }
  }

  std::string_view rest_;
  Header header_;
};

std::string take(std::istream& stream, std::size_t count) {
  std::string bytes(count, '\0');
  stream.read(bytes.data(), static_cast<std::streamsize>(count));
  bytes.resize(static_cast<std::size_t>(stream.gcount()));
  return bytes;
}

Header read_header(std::istream& stream) {
  const std::string start = take(stream, kMagic.size() + 2);
  if (start.starts_with("PK")) refuse("this is a zip or .npz archive: save one array with np.save");
  if (start.starts_with('\x80')) refuse("this is a pickle: save the array with np.save");
  if (start.empty()) refuse("not a .npy file: it is empty");
  if (start.size() != kMagic.size() + 2 || !start.starts_with(kMagic)) {
    refuse("not a .npy file: save the array with np.save");
  }
  const int version = static_cast<unsigned char>(start[kMagic.size()]);
  if (version < 1 || version > 3) {
    refuse(".npy version " + std::to_string(version) + " is not supported");
  }
  const std::string digits = take(stream, version == 1 ? 2 : 4);
  std::size_t length = 0;
  for (std::size_t k = digits.size(); k-- > 0;) {
    length = length * 256 + static_cast<unsigned char>(digits[k]);
  }
  if (length > kMaxHeaderBytes) refuse("its .npy header is longer than the limit of 1 MiB");
  const std::string text = take(stream, length);
  if (!stream) refuse("the file ends inside its .npy header");
  return HeaderParser(text).parse();
}

void swap_bytes(const Tensor& tensor) {
  const std::size_t step = width(tensor.dtype());
  for (std::size_t at = 0; at < tensor.bytes(); at += step) {
    std::reverse(tensor.data() + at, tensor.data() + at + step);
  }
}

/// `stored` holds its elements with the first axis running fastest.
Tensor to_row_major(const Tensor& stored) {
  Shape strides(stored.rank(), 1);
  for (std::size_t axis = 1; axis < stored.rank(); ++axis) {
    strides[axis] = strides[axis - 1] * stored.shape()[axis - 1];
  }
  return stored.with_strides(std::move(strides)).dense();
}

/// Nothing for a pipe.
std::optional<std::size_t> bytes_left(std::istream& stream) {
  const std::streampos here = stream.tellg();
  if (here == std::streampos(-1)) return std::nullopt;
  const std::streamoff left = stream.seekg(0, std::ios::end).tellg() - here;
  stream.seekg(here);
  return static_cast<std::size_t>(left);
}

Tensor read_data(std::istream& stream, const Header& header) {
  const std::size_t claimed = byte_size(header.dtype, header.shape);
  const auto mismatch = [&](const std::string& held) {
    refuse("its header says " + describe(header.dtype, header.shape) + ", which takes " +
           std::to_string(claimed) + " bytes, but " + held + " follow");
  };
  if (const std::size_t held = bytes_left(stream).value_or(claimed); held != claimed) {
    mismatch(std::to_string(held));
  }
  Tensor tensor(header.dtype, header.shape);
  stream.read(static_cast<char*>(tensor.memory().get()), static_cast<std::streamsize>(claimed));
  if (!stream) mismatch(std::to_string(stream.gcount()));
  if (stream.peek() != std::istream::traits_type::eof()) mismatch("more");
  return tensor;
}

Tensor read_array(std::istream& stream) {
  const Header header = read_header(stream);
  const Tensor tensor = read_data(stream, header);
  if (header.swapped) swap_bytes(tensor);
  if (header.dtype == DType::Bool) {
    for (std::uint8_t& value : tensor.elements<std::uint8_t>()) value = value != 0 ? 1 : 0;
  }
  return header.fortran_order && tensor.size() > 0 ? to_row_major(tensor) : tensor;
}

std::string header_of(const Tensor& tensor) {
  std::string text = "{'descr': '";
  text += width(tensor.dtype()) == 1 ? '|' : kNativeOrder;
  text += kCodes[static_cast<std::size_t>(tensor.dtype())];
  text += "', 'fortran_order': False, 'shape': (";
  for (const std::int64_t extent : tensor.shape()) text += std::to_string(extent) + ", ";
  text += "), }";
  const std::size_t before = kMagic.size() + 4;
  text.append(kHeaderAlignment - 1 - (before + text.size()) % kHeaderAlignment, ' ');
  text += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size() % 256),
                                       static_cast<char>(text.size() / 256)};
  return std::string(kMagic) + version_and_length + text;
}

std::string_view bytes_of(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.memory().get()), tensor.bytes()};
}

}  // namespace

Tensor read_npy(std::istream& stream, const std::string& name) {
  try {
    return read_array(stream);
  } catch (const rules::Error& error) {
    refuse(name + ": " + error.message());
  }
}

Tensor read_npy(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) refuse(path.string() + ": this is a folder");
  std::ifstream stream(path, std::ios::binary);
  if (!stream)
    refuse("cannot read " + path.string() + ": " + std::generic_category().message(errno));
  return read_npy(stream, path.string());
}

void write_npy_folder(const std::filesystem::path& folder, std::span<const Tensor> tensors) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) refuse("cannot create " + folder.string() + ": " + error.message());
  std::deque<PendingFile> files;
  for (const Tensor& tensor : tensors) {
    const std::string header = header_of(tensor);
    files.emplace_back(folder / (std::to_string(files.size()) + ".npy"),
                       std::initializer_list<std::string_view>{header, bytes_of(tensor)});
  }
  try {
    for (PendingFile& file : files) file.commit();
  } catch (const rules::Error&) {
    for (PendingFile& file : files) file.undo();
    throw;
  }
}

}  // namespace shapesat::backend
