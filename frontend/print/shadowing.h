// Keeps a printed program running in Python when an input has the name of something that it calls.
#pragma once

#include <functional>
#include <string>
#include <unordered_set>

namespace shapesat::frontend {

/// `body`, with each function, dtype or module that one of `inputs` shadows written another way,
/// after the imports that this needs. `unused` turns a name into one that nothing has yet.
[[nodiscard]] std::string unshadow(std::string body, const std::unordered_set<std::string>& inputs,
                                   const std::function<std::string(const std::string&)>& unused);

}  // namespace shapesat::frontend
