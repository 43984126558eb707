#pragma once

#include <span>

#include "sennet/status.h"

namespace sennet::importer {

/// Says what a file that is not a readable ONNX model is instead, and what to do about it. `path` may be empty.
Status diagnose_unreadable(std::span<const std::byte> contents, std::string_view path);

}  // namespace sennet::importer
