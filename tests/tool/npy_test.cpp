#include "tool/tensor_files/npy.h"

#include <doctest/doctest.h>

#include "tool/failure.h"
#include "tool/text.h"

namespace sennet::tool {
namespace {

using namespace std::string_literals;

std::string npy(const std::string& header, const std::string& data, char version = 1) {
  const std::string length = static_cast<char>(header.size()) + std::string(version == 1 ? 1 : 3, '\0');
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

std::string header(const std::string& type, const std::string& shape, const std::string& fortran = "False") {
  return "{'descr': '" + type + "', 'fortran_order': " + fortran + ", 'shape': (" + shape + "), }\n";
}

std::vector<double> values(const std::string& file) { return to_doubles(parse_npy(file).view()); }

TEST_CASE(".npy files of every version and byte order are read") {
  for (const char version : {'\1', '\2', '\3'}) {
    CHECK(values(npy(header("<i2", "2,"), "\1\2\xff\xff"s, version)) == std::vector<double>{513, -1});
  }
  CHECK(values(npy(header(">i2", "2,"), "\1\2\xff\xfe"s)) == std::vector<double>{258, -2});
  CHECK(values(npy(header(">f8", ""), "\x3f\xf8\0\0\0\0\0\0"s)) == std::vector{1.5});
  CHECK(values(npy(header("<f2", "1L, 1L"), "\0\xc1"s)) == std::vector{-2.5});
  CHECK(values(npy(header("|b1", "3,"), "\0\1\7"s)) == std::vector<double>{0, 1, 1});
  CHECK(values(npy(R"({"shape":(1,),"fortran_order":False,"descr":"|u1"})", "\xff")) == std::vector{255.0});
  CHECK(parse_npy(npy(header("<f4", "0, 3"), "")).shape == Shape{0, 3});
}

TEST_CASE("Fortran order has the first axis running fastest") {
  const std::string file = npy(header("|u1", "2, 3, 2", "True"), "\0\6\2\10\4\12\1\7\3\11\5\13"s);
  CHECK(values(file) == std::vector<double>{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
}

TEST_CASE("damaged .npy files are refused") {
  const std::string good = npy(header("<f4", "2,"), "12345678");
  for (size_t size = 0; size < good.size(); ++size) CHECK_THROWS_AS(parse_npy(good.substr(0, size)), Failure);
  for (const char* shape : {"-1,", "a,", "1,,1", "1,1,1,1,1,1,1,1,1", "4294967296, 4294967296", "1000000000000,"}) {
    CHECK_THROWS_AS(parse_npy(npy(header("<f4", shape), "1234")), Failure);
  }
  for (const char* type : {"", "<", "|O", "<c8", "<U1"}) {
    CHECK_THROWS_AS(parse_npy(npy(header(type, "1,"), "12345678")), Failure);
  }
  CHECK_THROWS_AS(parse_npy(npy(header("<f4", "1,"), "1234", 4)), Failure);
}

TEST_CASE("the writer gives the bytes of numpy.save") {
  const int16_t elements[] = {1, -2};
  const std::string dictionary = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  CHECK(serialize_npy({elements, {2}}) == npy(dictionary + std::string(60, ' ') + '\n', "\1\0\xfe\xff"s));
}

TEST_CASE("types that NumPy lacks are widened") {
  const uint16_t one_and_a_half = 0x3fc0;
  CHECK(values(serialize_npy({&one_and_a_half, DataType::bfloat16, {}})) == std::vector{1.5});
  const uint8_t nibbles = 0xf7;
  CHECK(values(serialize_npy({&nibbles, DataType::int4, {2}})) == std::vector<double>{7, -1});
}

TEST_CASE("a tensor changes type only where its values survive") {
  const auto survives = [](auto value, DataType type) {
    try {
      return cast_without_loss({&value, {}}, type).type == type;
    } catch (const Failure&) {
      return false;
    }
  };
  CHECK(survives(0.1, DataType::float32));
  CHECK(survives(int32_t{-5}, DataType::int64));
  CHECK(survives(3.0f, DataType::uint8));
  CHECK(!survives(1e300, DataType::float32));
  CHECK(!survives(0.5f, DataType::int64));
  CHECK(!survives(int8_t{-1}, DataType::uint8));
  CHECK(!survives(int32_t{2}, DataType::boolean));
  CHECK(!survives((int64_t{1} << 53) + 1, DataType::float64));
}

TEST_CASE("printable keeps letters and escapes all else") {
  CHECK(printable("gr\xc3\xb6\xc3\x9f \xf0\x9f\x8e\xae") == "gr\xc3\xb6\xc3\x9f \xf0\x9f\x8e\xae");
  CHECK(printable("\x1b[2J\n") == "\\x1b[2J\\x0a");
  CHECK(printable("\xc2\x9b") == "\\xc2\\x9b");
  CHECK(printable("\xff\xc0\xaf\xe2\x82") == "\\xff\\xc0\\xaf\\xe2\\x82");
}

}  // namespace
}  // namespace sennet::tool
