#pragma once

#include <functional>

#include "c_api/bridge.h"
#include "sennet/import.h"
#include "sennet/sennet_import.h"

// What the importer and the builder share in C.
namespace sennet::c_api {

/// The result points at `given`.
ExternalData external_data_from_c(sennet_external_data& given);

/// From either struct of options that has these fields.
template <class Options>
ImportLimits limits_from_c(const Options& given) {
  ImportLimits limits;
  set_if_given(limits.max_file_bytes, given.max_file_bytes);
  set_if_given(limits.max_memory, given.max_memory);
  set_if_given(limits.max_nodes, given.max_nodes);
  set_if_given(limits.max_bake_work, given.max_bake_work);
  set_if_given(limits.max_depth, given.max_depth);
  return limits;
}

/// The frame of every function that imports: it converts the options, and makes a handle of the result.
sennet_code import_to_handle(const sennet_import_options* options, sennet_model** model, sennet_error* error,
                             const std::function<Result<Model>(const ImportOptions&)>& import_model);

}  // namespace sennet::c_api
