#include "rules/load/loader.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <system_error>
#include <utility>
#include <vector>

#include "rules/load/checker.h"
#include "rules/load/linker.h"
#include "rules/load/syntax.h"
#include "rules/text/source.h"

namespace shapesat::rules {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kAdvice = "set SHAPESAT_RULES to the folder that holds them";

/// The program or shared library that holds this code.
fs::path this_module() {
  static const char anchor = 0;
  Dl_info info{};
  void* map = nullptr;
  const bool found = dladdr1(&anchor, &info, &map, RTLD_DL_LINKMAP) != 0 && map != nullptr;
  const char* name = found ? static_cast<const link_map*>(map)->l_name : "";
  std::error_code ignored;
  return fs::canonical(*name == '\0' ? "/proc/self/exe" : name, ignored);
}

/// In name order. Hidden files, such as an editor's, are left out.
std::vector<fs::path> rule_files(const fs::path& directory) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, ignored)) {
    const fs::path& path = entry.path();
    if (path.extension() == ".rules" && !path.filename().native().starts_with('.')) {
      files.push_back(path);
    }
  }
  std::ranges::sort(files);
  return files;
}

/// Whether `module` is still where it was built, so that the source tree's files are its own.
bool is_in_build_tree(const fs::path& module) {
  std::error_code error;
  const fs::path tree = fs::canonical(SHAPESAT_BUILD_TREE, error);
  return !error && std::ranges::mismatch(tree, module).in1 == tree.end();
}

}  // namespace

fs::path standard_rules_directory() {
  if (const char* chosen = std::getenv("SHAPESAT_RULES"); chosen != nullptr && *chosen != '\0') {
    return chosen;
  }
  const fs::path module = this_module();
  const fs::path beside = module.parent_path();
  const fs::path above = beside.parent_path();
  const fs::path installed = "share/shapesat/rules";
  // In turn: bin/ or lib/, a Python package, lib/<architecture>/, and a checkout's build/.
  std::vector<fs::path> places{above / installed, beside / installed, beside / "rules",
                               above.parent_path() / installed, above / "rules"};
  if (is_in_build_tree(module)) places.insert(places.begin(), SHAPESAT_RULES_SOURCE);
  for (const fs::path& place : places) {
    if (!rule_files(place).empty()) return place;
  }
  throw Error({}, fmt::format("the standard rule files are missing from {}; {}",
                              (above / installed).string(), kAdvice));
}

RuleSet load_standard_rules(Keep keep, const fs::path& directory) {
  const fs::path folder = directory.empty() ? standard_rules_directory() : directory;
  const std::vector<fs::path> files = rule_files(folder);
  if (files.empty()) {
    throw Error({}, fmt::format("there are no standard rule files (*.rules) in {}; {}",
                                folder.string(), kAdvice));
  }
  std::vector<Declaration> declarations;
  std::vector<std::shared_ptr<const Source>> sources;
  for (const fs::path& file : files) {
    parse_declarations(sources.emplace_back(read_source(file)), declarations);
  }
  if (keep == Keep::DefinitionsOnly) {
    std::erase_if(declarations, [](const Declaration& declaration) {
      return declaration.kind != Declaration::Kind::Definition &&
             declaration.arrow != Rule::Kind::Identity;
    });
  }
  RuleSet set;
  add_declarations(declarations, set);
  set.standard_files = std::move(sources);
  return set;
}

RuleSet with_rules(const RuleSet& base, const std::shared_ptr<const Source>& source, Trust trust,
                   egraph::Budget budget) {
  std::vector<Declaration> declarations;
  parse_declarations(source, declarations);
  RuleSet set = base;
  const std::size_t first = add_declarations(declarations, set);
  std::set<std::string_view> limited;
  for (Rule& rule : std::span(set.rules).subspan(first)) {
    if (rule.kind == Rule::Kind::Proposal) continue;
    for (const Lemma& lemma : rule.lemmas) {
      if (!limited.contains(lemma.rule->name)) continue;
      throw Error(lemma.place, fmt::format("{} is proved only for int64, so it cannot be a lemma",
                                           lemma.rule->name));
    }
    const RuleReport report = check_rule(rule, budget);
    if (report.verdict == Verdict::Fails ||
        (report.verdict == Verdict::Unknown && trust == Trust::Proved)) {
      throw Error(report.place, report.message);
    }
    if (report.verdict != Verdict::Holds || report.domain != Domain::Int64) continue;
    limited.insert(rule.name);
    for (const Variable& variable : rule.terms.variables()) {
      rule.guards.push_back({Guard::Kind::FitsInt64, false, {variable.term}});
    }
  }
  return set;
}

}  // namespace shapesat::rules
