#include "c_api/layout.h"
#include "sennet/selftest.h"

// The layout of the struct in selftest.h, with 64-bit and with 32-bit pointers. This file makes no code.

SENNET_PIN_SIZE(sennet_selftest_report, 24, 24);
SENNET_PIN_FIELD(sennet_selftest_report, struct_size, 0, 0);
SENNET_PIN_FIELD(sennet_selftest_report, kernel_sets, 8, 8);
SENNET_PIN_FIELD(sennet_selftest_report, cases, 16, 16);
