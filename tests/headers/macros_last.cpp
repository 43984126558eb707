#include "sennet/builder.h"
#include "sennet/import.h"
#include "sennet/scheduler.h"
#include "sennet/sennet.h"
#include "sennet/sennet_builder.h"
#include "sennet/sennet_import.h"
#include "sennet/texture.h"
#include "sennet/worker.h"

// Only now the macros.
#include "foreign_macros.h"

bool fails_with_macros_last() {
  const sennet::Result<int> result = sennet::Outcome(sennet::ErrorCode::io, "no file");
  return !result;
}
