#include "session/message_groups.h"

#include <optional>
#include <string_view>

namespace sennet::importer {
namespace {

/// Where NAME lies in "TYPE node 'NAME': REASON".
struct NamePlace {
  size_t start;
  /// At the closing quote.
  size_t end;
};

std::optional<NamePlace> find_node_name(const std::string& text) {
  constexpr std::string_view kBeforeName = "node '";
  const size_t before = text.find(kBeforeName);
  if (before == std::string::npos) return std::nullopt;
  const size_t start = before + kBeforeName.size();
  const size_t end = text.find("': ", start);
  if (end == std::string::npos) return std::nullopt;
  return NamePlace{start, end};
}

}  // namespace

bool MessageGroups::add(const std::string& text) {
  const bool is_new = seen_.insert(text).second;
  if (!is_new) return false;

  const std::optional<NamePlace> name = find_node_name(text);
  if (!name) {
    lines_.push_back(text);
    return true;
  }

  const std::string reason = text.substr(name->end + 1);
  Group& group = groups_[text.substr(0, name->start) + reason];
  ++group.count;
  if (group.count == 1) {
    group.line = lines_.size();
    group.first_node = text.substr(0, name->end + 1);
    lines_.push_back(text);
  } else {
    lines_[group.line] = group.first_node + " (first of " + std::to_string(group.count) + ")" + reason;
  }
  return true;
}

}  // namespace sennet::importer
