#include "tool/table.h"

#include <algorithm>
#include <ostream>

#include "platform/assert.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

/// In characters. A longer cell runs over, instead of widening every row.
constexpr size_t kWidestColumn = 48;

/// The spaces before each column.
constexpr size_t kColumnGap = 2;

size_t characters(const std::string& utf8) {
  return static_cast<size_t>(
      std::count_if(utf8.begin(), utf8.end(), [](char byte) { return !continues_character(byte); }));
}

}  // namespace

void Table::add(std::vector<std::string> row) {
  SENNET_ASSERT(row.size() <= widths_.size());
  row.resize(widths_.size());
  for (size_t column = 0; column < row.size(); ++column) {
    row[column] = printable(row[column]);
    widths_[column] = std::clamp(characters(row[column]), widths_[column], kWidestColumn);
  }
  rows_.push_back(std::move(row));
}

void Table::print(std::ostream& out, std::string_view title) const {
  if (rows_.empty()) return;
  out << '\n' << title << '\n';
  for (const std::vector<std::string>& row : rows_) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      if (widths_[column] == 0) continue;
      const size_t padding = widths_[column] - std::min(widths_[column], characters(row[column]));
      const size_t before = alignment_[column] == 'r' ? padding : 0;
      line.append(kColumnGap + before, ' ').append(row[column]).append(padding - before, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    out << line << '\n';
  }
}

}  // namespace sennet::tool
