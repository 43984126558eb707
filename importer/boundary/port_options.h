#pragma once

#include <algorithm>
#include <unordered_set>

#include "core/names.h"
#include "session/session.h"

// Matches the names in the options against those of a model, whatever its file format. Errors go to the session. The
// names that come back are the model's own, which may have a suffix that the options leave out.
namespace sennet::importer {

/// The first of `options` that names the input, or null.
template <class Option>
const Option* option_for(std::span<const Option> options, std::string_view input) {
  for (const Option& option : options) {
    if (is_named(input, option.name)) return &option;
  }
  return nullptr;
}

void refuse_input(Session& session, ErrorCode code, std::string_view name, std::string_view reason);
void refuse_output(Session& session, ErrorCode code, std::string_view name, std::string_view reason);

/// The outputs that ImportOptions::outputs asks for, or else the `declared` ones. `values` has every name that the
/// model gives a value.
std::vector<std::string_view> choose_outputs(Session& session, std::span<const std::string_view> declared,
                                             const std::unordered_set<std::string_view>& values);

/// The inputs that ImportOptions::keep_inputs keeps from becoming constants. `initialized` has the names of all tensors
/// that the file stores.
std::unordered_set<std::string_view> choose_kept_inputs(Session& session, std::span<const std::string_view> inputs,
                                                        const std::unordered_set<std::string_view>& initialized);

/// Reports each pinned shape or constant that names none of the inputs.
void check_pinned_names(Session& session, std::span<const std::string_view> inputs);

}  // namespace sennet::importer
