#include "core/message.h"

#include <algorithm>

// Messages quote names from files that nobody vouches for, so a Status makes its text safe to print: it has no control
// characters but newlines, and is never cut inside a character.
namespace sennet {
namespace {

bool continues_utf8_sequence(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

bool is_control_character(char byte) {
  constexpr char kDelete = 0x7f;
  return (static_cast<unsigned char>(byte) < ' ' && byte != '\n') || byte == kDelete;
}

}  // namespace

Status::Status(ErrorCode code, std::string_view message) : code_(code) {
  size_t length = std::min(message.size(), sizeof message_ - 1);
  while (length > 0 && length < message.size() && continues_utf8_sequence(message[length])) --length;
  for (size_t i = 0; i < length; ++i) message_[i] = is_control_character(message[i]) ? '?' : message[i];
  message_[length] = '\0';
}

namespace runtime {

Message& Message::add(std::string_view format, std::initializer_list<Part> parts) {
  for (const Part& part : parts) {
    const size_t hole = std::min(format.find("{}"), format.size());
    add_text({format.data(), hole});
    add_part(part);
    format.remove_prefix(std::min(hole + 2, format.size()));
  }
  add_text(format);
  return *this;
}

void Message::add_text(std::string_view text) {
  const size_t count = std::min(text.size(), sizeof buffer_ - length_);
  std::copy_n(text.data(), count, buffer_ + length_);
  length_ += count;
}

void Message::add_number(int64_t number) {
  char digits[20];  // The lowest number has a sign and 19 digits.
  size_t first = sizeof digits;
  uint64_t rest = number < 0 ? 0 - static_cast<uint64_t>(number) : number;
  do {
    digits[--first] = static_cast<char>('0' + rest % 10);
    rest /= 10;
  } while (rest != 0);
  if (number < 0) digits[--first] = '-';
  add_text({digits + first, sizeof digits - first});
}

void Message::add_sizes(const Dims& sizes, bool marks_dynamic) {
  add_text("[");
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    if (axis > 0) add_text(", ");
    const Dim size = sizes[axis];
    if (!size.known() || (marks_dynamic && size == kDynamic)) {
      add_text("?");
    } else {
      add_number(size.factor);
    }
  }
  add_text("]");
}

void Message::add_part(const Part& part) {
  switch (part.kind_) {
    case Part::Kind::text: add_text(part.text_); break;
    case Part::Kind::number: add_number(part.number_); break;
    case Part::Kind::shape: add_sizes(Dims(*static_cast<const Shape*>(part.list_)), /*marks_dynamic=*/true); break;
    case Part::Kind::dims: add_sizes(*static_cast<const Dims*>(part.list_), /*marks_dynamic=*/false); break;
  }
}

Status formatted_error(ErrorCode code, const char* format, std::initializer_list<Message::Part> parts) {
  return {code, Message().add(format, parts).text()};
}

}  // namespace runtime
}  // namespace sennet
