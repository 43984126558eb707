#include "onnx/onnx_model.h"

// DataType has ONNX's numbers, so a supported type needs only a cast. The others get their names here, for the error.
namespace sennet::importer {
namespace {

struct UnsupportedType {
  int number;
  const char* name;
};

constexpr UnsupportedType kUnsupportedTypes[] = {
    {8, "string"},      {14, "complex64"},      {15, "complex128"}, {17, "float8e4m3fn"}, {18, "float8e4m3fnuz"},
    {19, "float8e5m2"}, {20, "float8e5m2fnuz"}, {23, "float4e2m1"}, {24, "float8e8m0"},   {25, "uint2"},
    {26, "int2"}};

}  // namespace

Result<DataType> supported_type(int64_t onnx_type) {
  // The bound keeps a huge number from wrapping to a valid one in the cast.
  if (onnx_type > 0 && onnx_type <= UINT8_MAX) {
    const auto type = static_cast<DataType>(onnx_type);
    if (type_bits(type) > 0) return type;
  }
  for (const UnsupportedType& type : kUnsupportedTypes) {
    if (type.number == onnx_type) {
      return error(ErrorCode::unsupported, "the element type {} is not supported", type.name);
    }
  }
  // A later ONNX may have given a positive number a meaning.
  const ErrorCode code = onnx_type > 0 ? ErrorCode::unsupported : ErrorCode::invalid_model;
  return error(code, "there is no element type with the number {}", onnx_type);
}

}  // namespace sennet::importer
