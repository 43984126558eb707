#pragma once

#include <nlohmann/json.hpp>
#include <ostream>

namespace sennet::tool {

using Json = nlohmann::ordered_json;

/// Prints plain ASCII. Bytes of a name that are not UTF-8 become U+FFFD.
inline void print_json(std::ostream& out, const Json& json) {
  out << json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) << '\n';
}

}  // namespace sennet::tool
