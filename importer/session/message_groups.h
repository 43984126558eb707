// One missing operator fails in every block of a large model. Messages of the form "TYPE node 'NAME': REASON" that
// differ only in NAME therefore share a line: "TYPE node 'NAME' (first of 210): REASON".
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace sennet::importer {

class MessageGroups {
 public:
  /// Returns false, and changes nothing, if this very text was added before.
  bool add(const std::string& text);
  /// One for each group, in the order of their first messages.
  const std::vector<std::string>& lines() const { return lines_; }
  /// Of different texts.
  size_t message_count() const { return seen_.size(); }

 private:
  struct Group {
    size_t line = 0;
    /// The first message, up to the quote that ends the node's name.
    std::string first_node;
    size_t count = 0;
  };

  std::vector<std::string> lines_;
  std::set<std::string> seen_;
  /// By the text around the node's name.
  std::map<std::string, Group> groups_;
};

}  // namespace sennet::importer
