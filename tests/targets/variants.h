#pragma once

#include <string_view>

#include "sennet/import.h"

namespace sennet::test {

/// The options that the end of a recorded case's name stands for.
inline ImportOptions options_of_case(std::string_view name) {
  ImportOptions options;
  options.optimize = !name.ends_with("+unoptimized");
  if (name.ends_with("+f16")) options.weights = WeightFormat::float16;
  if (name.ends_with("+i8")) options.weights = WeightFormat::int8;
  if (name.ends_with("+i4")) options.weights = WeightFormat::int4;
  options.auto_state = name.ends_with("+state");
  return options;
}

}  // namespace sennet::test
