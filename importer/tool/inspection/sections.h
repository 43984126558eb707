// What a model declares, as rows of text. Unlike its layers, this needs no worker.
#pragma once

#include <string>
#include <vector>

#include "sennet/model.h"

namespace sennet::tool {

/// Rows of text under a title.
struct Section {
  std::string title;
  std::vector<std::vector<std::string>> rows;
};

/// Inputs, outputs, state, constants, metadata and warnings. The cells are not yet printable.
std::vector<Section> sections_of(const Model& model);

}  // namespace sennet::tool
