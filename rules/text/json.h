// JSON as the product writes it.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace shapesat::rules {

/// Keeps an object's fields in the order in which they were added.
using Json = nlohmann::ordered_json;

/// On one line. A byte that is not UTF-8 becomes U+FFFD.
[[nodiscard]] inline std::string json_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// An array of what `convert` makes of each item.
template <class Items, class Convert>
[[nodiscard]] Json json_array(const Items& items, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

}  // namespace shapesat::rules
