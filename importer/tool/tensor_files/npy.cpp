#include "tool/tensor_files/npy.h"

#include <algorithm>
#include <cstring>

#include "tool/failure.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
/// The major and the minor version follow the signature.
constexpr size_t kVersionBytes = 2;
/// Of the header's length, in version 1 and in later ones.
constexpr size_t kShortLengthBytes = 2;
constexpr size_t kLongLengthBytes = 4;
/// The format asks that the elements start at a multiple of this many bytes.
constexpr size_t kDataAlignment = 64;

/// A kind and a size in bytes, as in the header's 'descr'.
struct TypeCode {
  std::string_view code;
  DataType type;
};

constexpr TypeCode kTypeCodes[] = {
    {"f2", DataType::float16}, {"f4", DataType::float32}, {"f8", DataType::float64}, {"b1", DataType::boolean},
    {"i1", DataType::int8},    {"i2", DataType::int16},   {"i4", DataType::int32},   {"i8", DataType::int64},
    {"u1", DataType::uint8},   {"u2", DataType::uint16},  {"u4", DataType::uint32},  {"u8", DataType::uint64},
};

/// Removes `count` bytes from the front of `rest` and returns them.
std::string_view consume(std::string_view& rest, size_t count, const char* part) {
  if (count > rest.size()) {
    throw Failure(std::string("the .npy file is truncated: found ") + std::to_string(rest.size()) + " bytes of " +
                  part + ", expected " + std::to_string(count));
  }
  const std::string_view front = rest.substr(0, count);
  rest.remove_prefix(count);
  return front;
}

/// The header is a Python dictionary. Returns it without spaces, and with one kind of quote.
std::string consume_header(std::string_view& rest) {
  const int version = static_cast<uint8_t>(consume(rest, kMagic.size() + kVersionBytes, "header")[kMagic.size()]);
  if (version < 1 || version > 3) throw Failure("found .npy version " + std::to_string(version) + ", expected 1 to 3");
  const std::string_view length_bytes = consume(rest, version == 1 ? kShortLengthBytes : kLongLengthBytes, "header");
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  std::string header(consume(rest, length, "header"));
  std::erase_if(header, [](char byte) { return byte == ' ' || byte == '\t' || byte == '\n'; });
  std::replace(header.begin(), header.end(), '"', '\'');
  return header;
}

std::string_view between(std::string_view header, std::string_view opening, char closing, const char* complaint) {
  const size_t found = header.find(opening);
  if (found == header.npos) throw Failure(complaint);
  const size_t start = found + opening.size();
  const size_t end = header.find(closing, start);
  if (end == header.npos) throw Failure(complaint);
  return header.substr(start, end - start);
}

/// `description` is a byte order and a code, as in "<f4".
DataType parse_type(std::string_view description) {
  for (const TypeCode& entry : kTypeCodes) {
    if (description.find_first_of("<>|=") == 0 && description.substr(1) == entry.code) return entry.type;
  }
  throw Failure("found the NumPy type " + in_quotes(description) + ", expected floats, integers or bools");
}

Shape parse_shape(std::string_view tuple) {
  std::vector<std::string> sizes = split(tuple, ',');
  if (sizes.back().empty()) sizes.pop_back();
  Shape shape;
  for (std::string& size : sizes) {
    if (size.ends_with('L')) size.pop_back();  // Python 2 wrote long integers so.
    shape.push_back(parse_number<int64_t>(size).value_or(-1));
  }
  if (shape.count() < 0) {
    throw Failure("found the shape (" + printable(tuple) + "), expected up to " + std::to_string(kMaxRank) +
                  " sizes and at most 2^48 elements");
  }
  return shape;
}

/// In Fortran order, the first axis varies fastest.
void copy_from_fortran_order(std::string_view data, size_t element_bytes, Tensor& tensor) {
  for (size_t index = 0; index < data.size() / element_bytes; ++index) {
    size_t rest = index;
    size_t target = 0;
    for (const int64_t signed_size : tensor.shape) {
      const auto size = static_cast<size_t>(signed_size);
      target = target * size + rest % size;
      rest /= size;
    }
    std::memcpy(&tensor.bytes[target * element_bytes], &data[index * element_bytes], element_bytes);
  }
}

/// Of version 1, little-endian and in C order.
std::string header_for(const TensorView& tensor) {
  std::string header = type_bits(tensor.type) == 8 ? "{'descr': '|" : "{'descr': '<";
  for (const TypeCode& entry : kTypeCodes) {
    if (entry.type == tensor.type) header += entry.code;
  }
  std::vector<std::string> sizes;
  for (const int64_t size : tensor.shape) sizes.push_back(std::to_string(size));
  header += "', 'fortran_order': False, 'shape': (" + join(sizes) + (sizes.size() == 1 ? ",), }" : "), }");
  // Spaces before the closing line break align the elements.
  const size_t used = kMagic.size() + kVersionBytes + kShortLengthBytes + header.size() + 1;
  header.append((kDataAlignment - used % kDataAlignment) % kDataAlignment, ' ');
  return header + '\n';
}

}  // namespace

bool is_npy(std::string_view contents) { return contents.starts_with(kMagic); }

Tensor parse_npy(std::string_view contents) {
  if (!is_npy(contents)) throw Failure("not an .npy file");
  const std::string header = consume_header(contents);
  const std::string_view description = between(header, "'descr':'", '\'', "the .npy header names no plain type");
  const DataType type = parse_type(description);
  const Shape shape = parse_shape(between(header, "'shape':(", ')', "the .npy header has no shape"));
  const size_t element_bytes = byte_size(type, 1);
  const std::string_view data = consume(contents, byte_size(type, shape.count()), "data");

  Tensor tensor = make_tensor(type, shape);
  if (header.find("'fortran_order':True") != header.npos) {
    copy_from_fortran_order(data, element_bytes, tensor);
  } else {
    std::copy_n(reinterpret_cast<const std::byte*>(data.data()), data.size(), tensor.bytes.data());
  }
  const bool is_big_endian = description[0] == '>';
  if (is_big_endian) {
    for (size_t at = 0; at < data.size(); at += element_bytes) {
      std::reverse(tensor.bytes.data() + at, tensor.bytes.data() + at + element_bytes);
    }
  }
  // NumPy takes any byte but 0 for true, and the runtime only 1.
  if (type == DataType::boolean) {
    for (std::byte& value : tensor.bytes) value = std::min(value, std::byte{1});
  }
  return tensor;
}

std::string serialize_npy(const TensorView& tensor) {
  if (tensor.type == DataType::bfloat16) return serialize_npy(cast(tensor, DataType::float32).view());
  if (tensor.type == DataType::int4) return serialize_npy(cast(tensor, DataType::int8).view());
  if (tensor.type == DataType::uint4) return serialize_npy(cast(tensor, DataType::uint8).view());

  const std::string header = header_for(tensor);
  std::string file(kMagic);
  file += {'\1', '\0', static_cast<char>(header.size() & 0xff), static_cast<char>(header.size() >> 8)};
  file += header;
  file += std::string_view(static_cast<const char*>(tensor.data), tensor.bytes());
  return file;
}

}  // namespace sennet::tool
