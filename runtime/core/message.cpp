#include "core/message.h"

#include <algorithm>

namespace sennet {

Status::Status(ErrorCode code, std::string_view message) : code_(code) {
  const auto byte = [&](size_t i) { return static_cast<unsigned char>(message[i]); };
  size_t length = std::min(message.size(), sizeof message_ - 1);
  // Never cut inside a UTF-8 sequence.
  while (length > 0 && length < message.size() && (byte(length) & 0xc0) == 0x80) --length;
  for (size_t i = 0; i < length; ++i) {
    const bool is_control = (byte(i) < 0x20 && byte(i) != '\n') || byte(i) == 0x7f;
    message_[i] = is_control ? '?' : message[i];
  }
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

void Message::add_part(const Part& part) {
  if (part.kind_ == Part::Kind::text) return add_text(part.text_);
  if (part.kind_ == Part::Kind::number) {
    char digits[20];
    size_t first = sizeof digits;
    uint64_t size = part.number_ < 0 ? 0 - static_cast<uint64_t>(part.number_) : part.number_;
    do {
      digits[--first] = static_cast<char>('0' + size % 10);
    } while (size /= 10);
    if (part.number_ < 0) digits[--first] = '-';
    return add_text({digits + first, sizeof digits - first});
  }
  const bool is_shape = part.kind_ == Part::Kind::shape;
  const Dims sizes = is_shape ? Dims(*static_cast<const Shape*>(part.list_)) : *static_cast<const Dims*>(part.list_);
  add_text("[");
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    if (axis > 0) add_text(", ");
    add_part(is_shape && sizes[axis] == kDynamic ? Part("?") : Part(sizes[axis]));
  }
  add_text("]");
}

Status formatted_error(ErrorCode code, const char* format, std::initializer_list<Message::Part> parts) {
  return {code, Message().add(format, parts).text()};
}

}  // namespace runtime
}  // namespace sennet
