#include "session/message_groups.h"

#include <string_view>

namespace sennet::importer {

bool MessageGroups::add(const std::string& text) {
  if (!seen_.insert(text).second) return false;
  constexpr std::string_view kBeforeName = "node '";
  const size_t start = text.find(kBeforeName);
  const size_t quote = start == std::string::npos ? start : text.find("': ", start + kBeforeName.size());
  if (quote == std::string::npos) {
    lines_.push_back(text);
    return true;
  }
  const std::string reason = text.substr(quote + 1);
  Group& group = groups_[text.substr(0, start + kBeforeName.size()) + reason];
  if (++group.count == 1) {
    group.line = lines_.size();
    group.first_node = text.substr(0, quote + 1);
    lines_.push_back(text);
  } else {
    lines_[group.line] = group.first_node + " (first of " + std::to_string(group.count) + ")" + reason;
  }
  return true;
}

}  // namespace sennet::importer
