// The standard library copes with the real macros in ways of its own, so it comes before their imitations.
#include <chrono>
#include <span>
#include <string_view>

#include "foreign_macros.h"
#include "sennet/builder.h"
#include "sennet/import.h"
#include "sennet/scheduler.h"
#include "sennet/sennet.h"
#include "sennet/sennet_builder.h"
#include "sennet/sennet_import.h"
#include "sennet/texture.h"
#include "sennet/worker.h"

static_assert(std::is_same_v<Status, int>, "the macro is back");

bool fails_with_macros_last();

int main() {
  const sennet::Outcome outcome = sennet::Worker::create(sennet::Model()).status();
  return !outcome && fails_with_macros_last() ? Success : 1;
}
