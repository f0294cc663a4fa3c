#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <random>
#include <sstream>

#include "backend/files.h"
#include "backend/npy.h"
#include "backend/support/launch.h"
#include "rules/term/diagnostic.h"

namespace shapesat::backend {
namespace {

using namespace std::string_literals;

std::string npy(const std::string& header, const std::string& data = "", char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

std::string header(const std::string& dtype, const std::string& shape,
                   const char* fortran = "False") {
  return "{'descr': '" + dtype + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }\n";
}

Tensor read(const std::string& bytes) {
  std::istringstream stream(bytes);
  return read_npy(stream, "x.npy");
}

std::string refusal(const std::string& bytes) {
  try {
    static_cast<void>(read(bytes));
    return "accepted";
  } catch (const rules::Error& error) {
    return error.message();
  }
}

TEST(Npy, ReadsEveryVersionAndByteOrder) {
  for (const char version : {'\1', '\2', '\3'}) {
    EXPECT_EQ(read(npy(header(">i4", "(1,)"), "\0\0\1\2"s, version)).elements<int>()[0], 258);
    EXPECT_EQ(read(npy(header("<i4", "()"), "\2\1\0\0"s, version)).elements<int>()[0], 258);
  }
}

TEST(Npy, ReordersFortranArrays) {
  const Tensor tensor = read(npy(header("|u1", "(2, 3, 2)", "True"), "agciekbhdjfl"));
  const auto letters = tensor.elements<char>();
  EXPECT_EQ(std::string(letters.begin(), letters.end()), "abcdefghijkl");
}

TEST(Npy, MakesEveryBoolZeroOrOne) {
  EXPECT_EQ(read(npy(header("|b1", "(1,)"), "\7")).elements<char>()[0], 1);
}

TEST(Npy, SaysWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "not a .npy file"},
      {"PK\3\4 and so on", "archive"},
      {npy(header("<f4", "()"), "1234", 4), "version 4"},
      {npy(header("<f4", "(1000000, 250000)"), "1234"), "takes 1000000000000 bytes, but 4 follow"},
      {npy(header("<f4", "(1,)"), "12345"), "but 5 follow"},
      {npy(header("<f4", "(4611686018427387904, 0, 4)")), "overflows"},
      {npy(header("<f4", "(-1,)")), "negative"},
      {npy(header("<f4", "(99999999999999999999,)")), "malformed"},
      {npy(header("<c8", "()")), "dtype '<c8' is not supported"},
      {npy(header("|O", "()")), "pickled"},
      {npy("{'descr': [('a', '<f4')]}"), "structured"},
      {npy("{'descr': '<f4', 'shape': ()}"), "malformed"},
      {"\x93NUMPY\2\0\xff\xff\xff\xff"s, "limit"},
  };
  for (const auto& [bytes, expected] : cases) {
    const std::string message = refusal(bytes);
    EXPECT_TRUE(message.starts_with("x.npy: ") && message.find(expected) != std::string::npos)
        << message;
  }
}

TEST(Npy, RefusesEveryTruncation) {
  const std::string whole = npy(header("<f2", "(2, 2)"), "12345678");
  EXPECT_EQ(refusal(whole), "accepted");
  for (std::size_t length = 0; length < whole.size(); ++length)
    EXPECT_NE(refusal(whole.substr(0, length)), "accepted");
}

TEST(Npy, WritesAllOutputsOrNone) {
  const std::filesystem::path folder =
      std::filesystem::path(testing::TempDir()) / ("npy-" + std::to_string(getpid()));
  std::filesystem::create_directories(folder / "1.npy");
  const std::vector tensors{Tensor::integer(-5), Tensor(DType::F16, {0, 3})};
  EXPECT_THROW(write_npy_folder(folder, tensors), rules::Error);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);

  std::filesystem::remove(folder / "1.npy");
  write_npy_folder(folder, tensors);
  EXPECT_EQ(read_npy(folder / "0.npy").elements<std::int64_t>()[0], -5);
  EXPECT_EQ(read_npy(folder / "1.npy").shape(), (Shape{0, 3}));
  EXPECT_EQ(read_file(folder / "1.npy").size() % 64, 0U);
  std::filesystem::remove_all(folder);
}

TEST(Half, RoundsToNearestEven) {
  constexpr std::uint16_t kInfinity = 0x7c00;
  for (std::uint16_t bits = 0; bits < kInfinity; ++bits) {
    const double low = from_short_float(DType::F16, bits);
    const double middle =
        (low + (bits + 1 == kInfinity ? 65536 : from_short_float(DType::F16, bits + 1))) / 2;
    ASSERT_EQ(to_short_float(DType::F16, -low), bits | 0x8000);
    ASSERT_EQ(to_short_float(DType::F16, std::nextafter(middle, 0)), bits);
    ASSERT_EQ(to_short_float(DType::F16, middle), bits + bits % 2);
    ASSERT_EQ(to_short_float(DType::F16, std::nextafter(middle, 1e9)), bits + 1);
  }
  EXPECT_TRUE(std::isnan(from_short_float(DType::F16, to_short_float(DType::F16, std::nan("")))));
}

// The kernels' own arithmetic, as generated code contains it.
namespace pasted {
using support::Divisor;
#include "backend/support/common.inc"
}  // namespace pasted

template <class Index>
void check_divisors() {
  constexpr Index kLargest = std::numeric_limits<Index>::max();
  std::mt19937_64 random(1);
  const auto draw = [&] {
    return static_cast<Index>(random() % kLargest) >>
           (random() % std::numeric_limits<Index>::digits);
  };
  std::vector<Index> divisors{1, kLargest};
  for (Index power = kLargest / 2 + 1; power > 1; power /= 2)
    divisors.insert(divisors.end(), {power - 1, power, power + 1});
  for (int k = 0; k < 20'000; ++k) divisors.push_back(draw() + 1);
  for (const Index divisor : divisors) {
    const support::Divisor by = support::make_divisor(divisor);
    const Index multiple = kLargest / divisor * divisor;
    for (const Index a :
         {Index{0}, Index(divisor - 1), divisor, Index(multiple - 1), multiple, kLargest, draw()}) {
      ASSERT_EQ(pasted::quotient<Index>(a, by), a / divisor) << a << " // " << divisor;
      ASSERT_EQ(pasted::signed_quotient<Index>(-a, by), pasted::floor_div<Index>(-a, divisor));
    }
  }
}

TEST(Divisor, DividesEveryNarrowIndexExactly) { check_divisors<int>(); }
TEST(Divisor, DividesEveryWideIndexExactly) { check_divisors<long long>(); }

TEST(ParallelFor, CutsTheSamePiecesForAnyNumberOfThreads) {
  const auto pieces = [](long long threads) {
    std::vector<long long> ends(1000);
    support::parallel_for(1000, 1LL << 22U, threads, [&](long long first, long long last) {
      ends[static_cast<std::size_t>(first)] = last;
    });
    return ends;
  };
  const std::vector<long long> alone = pieces(1);
  std::size_t count = 0;
  for (std::size_t at = 0; at < alone.size() && alone[at] > 0;
       at = static_cast<std::size_t>(alone[at]))
    ++count;
  EXPECT_EQ(count, 32U);
  EXPECT_EQ(*std::ranges::max_element(alone), 1000);
  EXPECT_EQ(pieces(7), alone);
}

}  // namespace
}  // namespace shapesat::backend
