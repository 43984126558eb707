#pragma once

#include <string>
#include <string_view>

#include "tool/inspection/inspection.h"

namespace sennet::tool {

/// One page that loads nothing and runs no script, so that it is safe to open whoever made the model.
std::string model_page(std::string_view title, const Model& model, const Inspection& inspection);

}  // namespace sennet::tool
