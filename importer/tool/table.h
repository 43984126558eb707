#pragma once

#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace sennet::tool {

/// Text in aligned columns. Cells may hold anything: they are made printable.
class Table {
 public:
  /// `alignment` has an 'l' or an 'r' for each column.
  explicit Table(std::string_view alignment) : alignment_(alignment), widths_(alignment.size()) {}

  /// A row may leave out its last cells. A column that is empty in every row takes no space.
  void add(std::vector<std::string> row);
  /// Prints a blank line, the title and the rows, or nothing if there are no rows.
  void print(std::ostream& out, std::string_view title) const;

 private:
  std::string alignment_;
  std::vector<size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace sennet::tool
