"""The language of kernel indices, from a C++ program that links the library."""

import subprocess

import pytest

pytestmark = pytest.mark.unsanitized

# Prints each check that fails.
SOURCE = r"""
#include <shapesat/shapesat.h>

#include <iostream>

#define CHECK(...) if (!(__VA_ARGS__)) std::cout << #__VA_ARGS__ << '\n'

using namespace shapesat;

template <class Call>
bool throws(const Call& call) {
  try {
    (void)call();
  } catch (const Error&) {
    return true;
  }
  return false;
}

void ask_a_context() {
  const Expr n = dim("n"), i = dim("i"), j = dim("j"), k = integer("k");
  const Function page("page", 1, Function::Returns::Dim);
  Context context;
  const auto scope = context.scope(i < n, j < 8);
  CHECK(context.simplify(((page(i) << 3) | j) >> 3).is_same(page(i)));
  CHECK(context.simplify(k ^ ~k).value() == -1);
  CHECK(context.simplify(k / 3).op() == Op::TruncDiv);
  CHECK(context.simplify(k / 3 * 3 + k % 3).is_same(k));
  CHECK(context.bounds(8 * i + 7, {i}).high->text() == "8 * n - 1");
  CHECK(!context.bounds(page(i), {i}).high);
  CHECK(context.injective(8 * i + (j ^ i % 8), {i, j}).verdict == Verdict::True);
  CHECK(context.injective(i + j, {i, j}).verdict == Verdict::False);
  CHECK(context.fits(j << j, 16).verdict == Verdict::True);
  CHECK(context.fits(8 * i).verdict == Verdict::False);
  CHECK(context.suggest(n / 8 * 8 == n).at(0).text() == "n % 8 == 0");
  CHECK(throws([&] { return page(i, j); }));
  CHECK(throws([&] { return k >> -1; }));
  CHECK(throws([&] { return context.fits(k, 65); }));
  CHECK(throws([&] { return context.bounds(k, {k + 1}); }));
}

void ask_about_text() {
  Options options;
  options.cost = Cost::Gpu;
  Simplifier simplifier(options);
  const Program lane = simplifier.parse(Source{"lane.cu", "threadIdx.x % 32", Syntax::C});
  CHECK(simplifier.simplify(lane).program().text(Format::C) == "threadIdx.x & 31");
  CHECK(simplifier.prove(lane, {.injective = {"threadIdx.x"}}).verdict == Verdict::False);
  CHECK(simplifier.prove(lane, {.fits = 64}).verdict == Verdict::True);
  CHECK(!simplifier.suggest(lane, {.fits = 32}).empty());
  CHECK(simplifier.bounds(lane, {"threadIdx.x"}).at(0).high->value() == 31);
  CHECK(throws([&] { return simplifier.bounds(lane, {"warp"}); }));
}

int main() {
  ask_a_context();
  ask_about_text();
  std::cout << "done\n";
}
"""


def test_operators_functions_and_questions(root, program, tmp_path):
    build, example = program.parent, tmp_path / "example"
    compiler = ["c++", "-std=c++20", "-Wall", "-Wextra", "-Werror", f"-I{root}/frontend/include"]
    library = [f"-L{build}", f"-Wl,-rpath,{build}", "-lshapesat"]
    command = [*compiler, "-xc++", "-", *library, "-o", example]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    assert subprocess.check_output([example], text=True) == "done\n"
