#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "platform/file.h"

namespace sennet::platform {
namespace {

const char* last_error() { return std::strerror(errno); }

const char* map_descriptor(int file, std::span<const std::byte>* contents) {
  struct stat status {};
  if (fstat(file, &status) != 0) return last_error();
  if (S_ISDIR(status.st_mode)) return "it is a directory, not a file";
  if (!S_ISREG(status.st_mode)) return "it is not a regular file";
  if (static_cast<uint64_t>(status.st_size) > SIZE_MAX / 2) return "it is too large for this address space";
  const auto size = static_cast<size_t>(status.st_size);
  void* start = size == 0 ? nullptr : mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  if (start == MAP_FAILED) return last_error();
  *contents = {static_cast<const std::byte*>(start), size};
  return nullptr;
}

const char* write_and_close(int file, std::span<const std::byte> contents) {
  const char* error = nullptr;
  while (!contents.empty() && !error) {
    const ssize_t written = write(file, contents.data(), contents.size());
    if (written >= 0) {
      contents = contents.subspan(static_cast<size_t>(written));
    } else if (errno != EINTR) {
      error = last_error();
    }
  }
  if (close(file) != 0 && !error) error = last_error();
  return error;
}

// A file is replaced through a temporary one, PATH.N.tmp. Its writer holds a lock on it, which the system drops when
// the writer dies, so one that can be locked is abandoned. Only the holder of the lock renames or removes it.

using Path = char[PATH_MAX];

bool name_temporary(Path& temporary, const char* path, int number) {
  if (std::snprintf(temporary, PATH_MAX, "%s.%d.tmp", path, number) < PATH_MAX) return true;
  errno = ENAMETOOLONG;
  return false;
}

/// Between opening a file and locking it, another process may have renamed or removed it.
bool still_has_name(int file, const char* name) {
  struct stat opened {};
  struct stat named {};
  return fstat(file, &opened) == 0 && lstat(name, &named) == 0 && S_ISREG(named.st_mode) &&
         opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

void remove_abandoned(const char* path) {
  Path temporary;
  for (int number = 0; name_temporary(temporary, path, number); ++number) {
    const int file = open(temporary, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0 && number >= kUsualTemporaries) return;
    if (file < 0) continue;
    if (flock(file, LOCK_EX | LOCK_NB) == 0 && still_has_name(file, temporary)) unlink(temporary);
    close(file);
  }
}

/// Closes a copy of the descriptor, which brings out a network drive's late errors and keeps the lock.
const char* write_and_keep_open(int file, std::span<const std::byte> contents) {
  const int copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
  return copy < 0 ? last_error() : write_and_close(copy, contents);
}

/// Returns a new, locked file, or -1 with errno set.
int create_temporary(Path& temporary, const char* path) {
  for (int number = 0; name_temporary(temporary, path, number); ++number) {
    const int file = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file < 0 && errno != EEXIST) return -1;
    if (file < 0) continue;
    // On a file system without locks, nobody can take it for abandoned either.
    if (flock(file, LOCK_EX | LOCK_NB) == 0 ? still_has_name(file, temporary) : errno != EWOULDBLOCK) return file;
    close(file);
  }
  return -1;
}

/// Linux can name a file once it is complete, so that a writer that is killed before then leaves nothing at all.
/// Returns the written, locked file, or -1 if any step fails.
int write_then_name([[maybe_unused]] Path& temporary, [[maybe_unused]] const char* path,
                    [[maybe_unused]] std::span<const std::byte> contents) {
#if defined(__linux__) && defined(O_TMPFILE)
  const char* slash = std::strrchr(path, '/');
  Path folder;
  if (std::snprintf(folder, PATH_MAX, "%.*s.", slash ? static_cast<int>(slash + 1 - path) : 0, path) >= PATH_MAX)
    return -1;
  const int file = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (file < 0) return -1;
  char unnamed[32];
  std::snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", file);
  if (flock(file, LOCK_EX | LOCK_NB) == 0 && !write_and_keep_open(file, contents)) {
    for (int number = 0; name_temporary(temporary, path, number); ++number) {
      if (linkat(AT_FDCWD, unnamed, AT_FDCWD, temporary, AT_SYMLINK_FOLLOW) == 0) return file;
      if (errno != EEXIST) break;
    }
  }
  close(file);
#endif
  return -1;
}

}  // namespace

const char* map_file(const char* path, std::span<const std::byte>* contents) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return last_error();
  const char* error = map_descriptor(file, contents);
  close(file);
  return error;
}

const char* map_file_within(const char* folder, const char* relative, std::span<const std::byte>* contents) {
  char root[PATH_MAX];
  char joined[PATH_MAX];
  char resolved[PATH_MAX];
  if (!realpath(folder, root)) return last_error();
  if (std::snprintf(joined, sizeof joined, "%s/%s", root, relative) >= PATH_MAX) return "the path is too long";
  if (!realpath(joined, resolved)) return last_error();
  const size_t length = std::strlen(root);
  const bool inside = length == 1 || (std::strncmp(root, resolved, length) == 0 && resolved[length] == '/');
  return inside ? map_file(resolved, contents) : kLeadsOutOfFolder;
}

void unmap_file(std::span<const std::byte> contents) {
  if (!contents.empty()) munmap(const_cast<std::byte*>(contents.data()), contents.size());
}

void evict_mapped(std::span<const std::byte> part) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t lead = (page - reinterpret_cast<uintptr_t>(part.data()) % page) % page;
  if (part.size() < lead + page) return;
  madvise(const_cast<std::byte*>(part.data()) + lead, (part.size() - lead) / page * page, MADV_DONTNEED);
}

const char* replace_file(const char* path, std::span<const std::byte> contents) {
  struct stat status {};
  if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
    // Renaming over a device such as /dev/null would destroy it.
    const int file = open(path, O_WRONLY | O_CLOEXEC);
    return file < 0 ? last_error() : write_and_close(file, contents);
  }
  remove_abandoned(path);
  Path temporary;
  const char* error = nullptr;
  int file = write_then_name(temporary, path, contents);
  if (file < 0) {
    file = create_temporary(temporary, path);
    if (file < 0) return last_error();
    error = write_and_keep_open(file, contents);
  }
  if (!error && std::rename(temporary, path) != 0) error = last_error();
  if (error) unlink(temporary);
  close(file);
  return error;
}

}  // namespace sennet::platform
