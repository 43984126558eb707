#pragma once

#include "fuzz/choices.h"
#include "sennet/import.h"

// What a game does with a file, within limits that keep it short. An error is fine. A broken promise throws.
namespace sennet::fuzz {

/// The first bytes of a fuzzer's input choose the options, the inputs and the limits. Zeros give the usual ones.
inline constexpr size_t kSettingsBytes = 16;

Result<Model> import_with(std::string_view settings, std::string_view file);

/// Asks the model all that it tells, and runs it. Returns the first error. With `is_imported`, the outputs must not
/// depend on what the memory held before, which a forged asset need not keep to.
Status exercise(std::string_view settings, const Model& model, bool is_imported);

}  // namespace sennet::fuzz
