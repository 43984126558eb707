#pragma once

#include <span>

#include "sennet/status.h"

// A file that is not what the caller thinks is most often a failed download, or a checkpoint that was never exported.
// Its first bytes tell which, so that the error can say what to do.
namespace sennet::runtime {

/// Says what a file is that should have been `expected`, and what to do about it. Success if it is of no known kind.
Status diagnose_foreign_file(std::span<const std::byte> contents, const char* expected);

/// Whether it is the short text that Git leaves in place of a large file that was not fetched.
bool is_lfs_pointer(std::span<const std::byte> contents);

}  // namespace sennet::runtime
