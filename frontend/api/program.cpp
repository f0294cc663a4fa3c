#include "frontend/api/access.h"
#include "frontend/passes/optimize.h"
#include "frontend/print/c_program.h"
#include "frontend/print/print.h"
#include "rules/text/formats.h"
#include "rules/text/source.h"
#include "rules/z3/smtlib.h"

namespace shapesat {
namespace {

std::string graph_text(const frontend::Program& program, Format format) {
  const rules::ScalarProgram graph = shape_graph(program);
  if (format == Format::Tree) return to_tree(program.terms, graph);
  if (format == Format::Dot) return to_dot(program.terms, graph);
  return format == Format::Json ? to_json(program.terms, graph) : to_smtlib(program.terms, graph);
}

}  // namespace

Error api::to_public(const rules::Error& error) {
  Place place;
  if (error.place().source) {
    // The place reads `file:line:column`.
    const std::string text = to_string(error.place());
    place.file = error.place().source->name;
    place.line = std::stoul(text.substr(place.file.size() + 1));
    place.column = std::stoul(text.substr(text.rfind(':') + 1));
  }
  return {error.what(), std::move(place), error.message()};
}

std::shared_ptr<const rules::Source> api::decode(const Source& source) {
  return rules::decode_source(source.name, source.text, static_cast<rules::Syntax>(source.syntax));
}

std::string_view version() { return SHAPESAT_VERSION; }

Source read_source(const std::filesystem::path& path) {
  const auto source = api::guarded([&] { return rules::read_source(path); });
  return {source->name, source->text};
}

std::string Program::text(Format format) const {
  const frontend::Program& program = state_->program;
  std::string text = api::guarded([&] {
    if (format == Format::C) {
      // Printing takes no options, so it does not depend on the rules that the program was read
      // with.
      static const Simplifier standard;
      return to_c_source(program, api::Access::of(standard).simplifier);
    }
    if (format >= Format::Tree) return graph_text(program, format);
    return to_source(program, {.bare = format == Format::Text && program.is_expression,
                               .types = format == Format::Typed});
  });
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

std::size_t Program::size() const {
  return state_->program.terms.size(shape_graph(state_->program).outputs);
}

std::vector<std::string> Program::warnings() const {
  std::vector<std::string> texts;
  for (const rules::Error& warning : state_->program.warnings) texts.emplace_back(warning.what());
  return texts;
}

}  // namespace shapesat
