#pragma once

#include <span>

#include "sennet/status.h"

namespace sennet::runtime {

/// Says what a file is that should have been `expected`, and what to do about it. Success if it is of no known kind.
Status diagnose_foreign_file(std::span<const std::byte> contents, const char* expected);

bool is_lfs_pointer(std::span<const std::byte> contents);

}  // namespace sennet::runtime
