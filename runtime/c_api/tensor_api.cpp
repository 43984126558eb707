#include "c_api/bridge.h"
#include "sennet/isa.h"

// The C functions that need no handle: about the library, element types and shapes.

using namespace sennet;

const char* sennet_version() { return version(); }
const char* sennet_isa_name(sennet_isa isa) { return isa_name(static_cast<Isa>(isa)); }
int32_t sennet_isa_available(sennet_isa isa) { return isa_available(static_cast<Isa>(isa)); }
const char* sennet_type_name(sennet_type type) { return type_name(static_cast<DataType>(type)); }
int64_t sennet_shape_count(const sennet_shape* shape) { return shape ? c_api::from_c(*shape).count() : -1; }
size_t sennet_byte_size(sennet_type type, int64_t count) { return byte_size(static_cast<DataType>(type), count); }

void sennet_convert(const void* from, sennet_type from_type, void* to, sennet_type to_type, int64_t count) {
  convert(from, static_cast<DataType>(from_type), to, static_cast<DataType>(to_type), count);
}
