#include "onnx/wire.h"

#include <google/protobuf/io/coded_stream.h>

#include "platform/assert.h"

namespace sennet::importer {
namespace {

/// A field starts with a tag: its number, and in these low bits its WireType.
constexpr int kWireTypeBits = 3;

/// The others are groups, which ONNX does not use.
enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kWithLength = 2, kFixed32 = 5 };

/// Reads what lies between a field's tag and its contents, and sets `length` to their size. False if it is malformed.
bool read_length(google::protobuf::io::CodedInputStream& stream, uint32_t wire_type, uint64_t& length) {
  switch (wire_type) {
    case kVarint: {
      uint64_t ignored = 0;
      length = 0;
      return stream.ReadVarint64(&ignored);
    }
    case kFixed64: length = sizeof(uint64_t); return true;
    case kFixed32: length = sizeof(uint32_t); return true;
    case kWithLength: return stream.ReadVarint64(&length);
    default: return false;
  }
}

}  // namespace

bool for_each_field(Bytes message, const std::function<bool(const WireField&)>& visit) {
  SENNET_ASSERT(message.size() <= INT32_MAX);
  const auto end = static_cast<int>(message.size());
  google::protobuf::io::CodedInputStream stream(reinterpret_cast<const uint8_t*>(message.data()), end);
  for (int start = 0; start < end; start = stream.CurrentPosition()) {
    // A tag that cannot be read is 0, and no field has that number.
    const uint32_t tag = stream.ReadTag();
    const uint32_t number = tag >> kWireTypeBits;
    const uint32_t wire_type = tag & ((1 << kWireTypeBits) - 1);
    uint64_t length = 0;
    if (number == 0 || !read_length(stream, wire_type, length)) return false;
    if (length > message.size() || !stream.Skip(static_cast<int>(length))) return false;

    const Bytes whole = message.subspan(start, stream.CurrentPosition() - start);
    const WireField field = {.number = number,
                             .has_length = wire_type == kWithLength,
                             .whole = whole,
                             .contents = whole.last(static_cast<size_t>(length))};
    if (!visit(field)) return false;
  }
  return true;
}

}  // namespace sennet::importer
