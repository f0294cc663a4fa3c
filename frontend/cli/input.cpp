#include "frontend/cli/input.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <iostream>

#include "frontend/cli/console.h"
#include "frontend/cli/usage.h"
#include "rules/text/source.h"

namespace shapesat::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kOtherFiles{{
    {".npy", "an array is an input, as in `shapesat run PROGRAM x=FILE`"},
    {".npz", "each array must be a .npy file and an input, as in `shapesat run PROGRAM x=FILE`"},
    {".onnx", "a model goes to `python -m shapesat.onnx`"},
    {".rules", "rules go to --rules, or to `shapesat rules check`"},
    {".jsonl", "a batch goes to `shapesat simplify --jsonl`"},
}};

bool is_missing(const fs::path& path) {
  std::error_code ignored;
  return fs::status(path, ignored).type() == fs::file_type::not_found;
}

std::string similar_file(const fs::path& path) {
  const std::string typed = path.filename();
  if (!is_missing(path.string() + ".shape"))
    return fmt::format("; did you mean `{}.shape`?", typed);
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(path.parent_path() / ".", ignored)) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return did_you_mean(typed, std::vector<std::string_view>(names.begin(), names.end()));
}

bool is_expression_like(const std::string& name) {
  if (name.ends_with(".shape") || name.ends_with(".rules")) return false;
  return name.find_first_of("+*%([<>=") != name.npos || name.find("//") != name.npos ||
         name.find_first_of("./") == name.npos || name.ends_with(".size");
}

/// Fails with advice if `name` names nothing.
void require_file(const std::string& name) {
  if (!is_missing(name)) return;
  std::string advice = similar_file(name);
  if (advice.empty() && is_expression_like(name)) advice = "; give a FILE, or -e before a text";
  throw Error(fmt::format("cannot read {}: No such file or directory{}", name, advice));
}

}  // namespace

void note_typed_input() {
  if (isatty(STDIN_FILENO) != 0) print_note("note: reading standard input; Ctrl-D ends it");
}

Source read_input(const Request& request) {
  if (request.text) return {"<text>", *request.text};
  if (request.file == "-") {
    note_typed_input();
    return {"<stdin>", rules::read_source("<stdin>", std::cin)->text};
  }
  require_file(*request.file);
  return read_source(*request.file);
}

void use_program_file(const fs::path& path, const std::function<void(const Source&)>& use) {
  try {
    use(read_source(path));
  } catch (const Error&) {
    for (const auto& [extension, advice] : kOtherFiles) {
      if (path.extension() != extension || is_missing(path)) continue;
      throw Error(fmt::format("{} is not a program: {}", path.string(), advice));
    }
    throw;
  }
}

Program read_program(Simplifier& simplifier, const Request& request) {
  std::optional<Program> program;
  const auto parse = [&](const Source& source) {
    program = simplifier.parse({source.name, source.text, request.syntax}, request.assumptions);
  };
  if (request.file.value_or("-") == "-" || is_missing(*request.file)) {
    parse(read_input(request));
  } else {
    use_program_file(*request.file, parse);
  }
  for (const std::string& warning : program->warnings()) print_note(warning);
  return *program;
}

}  // namespace shapesat::cli
