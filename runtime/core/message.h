#pragma once

#include <concepts>
#include <initializer_list>
#include <string_view>

#include "core/dim.h"
#include "sennet/status.h"

// Error messages: a format with a "{}" for each part, as in error(code, "axis {} is listed twice", axis). Templates
// only wrap the parts, so that each message adds little code.
namespace sennet::runtime {

/// Builds text in a fixed buffer, since errors must be reportable when there is no memory.
class Message {
 public:
  /// Something to put in place of a "{}". It points at text and shapes, so it must not outlive them.
  class Part {
   public:
    template <std::integral Number>
    Part(Number number) : kind_(Kind::number), number_(static_cast<int64_t>(number)) {}
    template <std::convertible_to<std::string_view> Text>
    Part(const Text& text) : kind_(Kind::text), text_(text) {}
    Part(DataType type) : kind_(Kind::text), text_(type_name(type)) {}
    Part(Dim size) : kind_(size.known() ? Kind::number : Kind::text), number_(size.factor), text_("?") {}
    Part(const Shape& shape) : kind_(Kind::shape), list_(&shape) {}
    Part(const Dims& dims) : kind_(Kind::dims), list_(&dims) {}

   private:
    friend class Message;
    enum class Kind : uint8_t { number, text, shape, dims };

    Kind kind_;
    int64_t number_ = 0;
    std::string_view text_;
    const void* list_ = nullptr;
  };

  /// Appends. What does not fit is cut off, and parts without a "{}" go at the end.
  Message& add(std::string_view format, std::initializer_list<Part> parts = {});
  std::string_view text() const { return {buffer_, length_}; }

 private:
  void add_text(std::string_view text);
  void add_number(int64_t number);
  void add_sizes(const Dims& sizes, bool marks_dynamic);
  void add_part(const Part& part);

  char buffer_[Status::kMessageCapacity];
  size_t length_ = 0;
};

Status formatted_error(ErrorCode code, const char* format, std::initializer_list<Message::Part> parts);

template <class... Parts>
Status error(ErrorCode code, const char* format, const Parts&... parts) {
  return formatted_error(code, format, {Message::Part(parts)...});
}

}  // namespace sennet::runtime
