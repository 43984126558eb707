#include <windows.h>

#include <algorithm>
#include <cstdint>
#include <cwchar>

#include "platform/file.h"

namespace sennet::platform {
namespace {

constexpr int kLongestPath = 4096;
/// Of one file, which games may still have mapped. It only ends a search in a folder that cannot be read.
constexpr int kMostMappedVersions = 1000;
constexpr const char* kTooLong = "the path is too long";
using WidePath = wchar_t[kLongestPath];

/// In the words of POSIX, so that a message is the same on every system.
const char* last_error() {
  switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE: return "No such file or directory";
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT: return "Permission denied";
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE: return "it is in use";
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL: return "No space left on device";
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY: return "Cannot allocate memory";
    case ERROR_INSUFFICIENT_BUFFER:
    case ERROR_FILENAME_EXCED_RANGE: return kTooLong;
    case ERROR_NO_UNICODE_TRANSLATION: return "the path is not UTF-8";
    case ERROR_INVALID_NAME:
    case ERROR_BAD_PATHNAME: return "the path is not valid";
    default: return "Input/output error";
  }
}

/// Appends to the text in `path`.
const char* append(WidePath& path, const char* utf8) {
  const auto length = static_cast<int>(std::wcslen(path));
  const int written =
      MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, utf8, -1, path + length, kLongestPath - length);
  return written > 0 ? nullptr : last_error();
}

class File {
 public:
  File(const wchar_t* path, DWORD access, DWORD creation, DWORD flags)
      : handle_(CreateFileW(path, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr, creation,
                            flags, nullptr)) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (is_open()) CloseHandle(handle_);
  }

  bool is_open() const { return handle_ != INVALID_HANDLE_VALUE; }
  HANDLE handle() const { return handle_; }

 private:
  HANDLE handle_;
};

/// Opens folders too.
File open_existing(const wchar_t* path) { return {path, GENERIC_READ, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS}; }

const char* map(const File& file, std::span<const std::byte>* contents) {
  if (!file.is_open()) return last_error();
  if (GetFileType(file.handle()) != FILE_TYPE_DISK) return "it is not a regular file";
  BY_HANDLE_FILE_INFORMATION status;
  if (!GetFileInformationByHandle(file.handle(), &status)) return last_error();
  if (status.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) return "it is a directory, not a file";
  const uint64_t size = uint64_t{status.nFileSizeHigh} << 32 | status.nFileSizeLow;
  if (size > SIZE_MAX / 2) return "it is too large for this address space";
  *contents = {};
  if (size == 0) return nullptr;
  HANDLE mapping = CreateFileMappingW(file.handle(), nullptr, PAGE_READONLY, 0, 0, nullptr);
  if (!mapping) return last_error();
  const void* start = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0);
  const char* error = start ? nullptr : last_error();
  CloseHandle(mapping);
  if (start) *contents = {static_cast<const std::byte*>(start), static_cast<size_t>(size)};
  return error;
}

/// Where the file is, once links are followed.
const char* resolve(const File& file, WidePath& path) {
  const DWORD length = file.is_open() ? GetFinalPathNameByHandleW(file.handle(), path, kLongestPath, 0) : 0;
  if (length == 0) return last_error();
  return length >= kLongestPath ? kTooLong : nullptr;
}

const char* write(const File& file, std::span<const std::byte> contents) {
  while (!contents.empty()) {
    const auto part = static_cast<DWORD>(std::min<size_t>(contents.size(), size_t{1} << 30));
    DWORD written = 0;
    if (!WriteFile(file.handle(), contents.data(), part, &written, nullptr)) return last_error();
    contents = contents.subspan(written);
  }
  return nullptr;
}

// A file is replaced through a temporary one, PATH.N.tmp, which its writer keeps open until it is renamed. One that
// nobody has open is abandoned.

bool name_temporary(WidePath& temporary, const wchar_t* path, int number) {
  return std::swprintf(temporary, kLongestPath, L"%ls.%d.tmp", path, number) >= 0;
}

void remove_abandoned(const wchar_t* path) {
  WidePath temporary;
  for (int number = 0; name_temporary(temporary, path, number); ++number) {
    // Without sharing, this fails for a file that is open.
    HANDLE file = CreateFileW(temporary, DELETE, 0, nullptr, OPEN_EXISTING,
                              FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT, nullptr);
    if (file != INVALID_HANDLE_VALUE) {
      CloseHandle(file);
    } else if (number >= kUsualTemporaries) {
      return;
    }
  }
}

/// The system then removes the file when it is closed, even by the death of the process.
bool set_delete_on_close(const File& file, bool deletes) {
  FILE_DISPOSITION_INFO disposition = {deletes};
  return SetFileInformationByHandle(file.handle(), FileDispositionInfo, &disposition, sizeof disposition);
}

/// Windows does not replace a file that a game has mapped, but lets it be renamed. It takes the name of a temporary
/// file, so that a later writer removes it once nobody maps it.
bool replace_mapped(const wchar_t* from, const wchar_t* to) {
  const DWORD attributes = GetFileAttributesW(to);
  if (attributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_READONLY)) return false;
  WidePath aside;
  for (int number = 0; name_temporary(aside, to, number); ++number) {
    if (GetFileAttributesW(aside) != INVALID_FILE_ATTRIBUTES || GetLastError() != ERROR_FILE_NOT_FOUND) {
      if (number >= kMostMappedVersions) return false;
      continue;
    }
    if (!MoveFileExW(to, aside, 0)) return false;
    if (MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING)) return true;
    MoveFileExW(aside, to, 0);
    return false;
  }
  return false;
}

const char* rename_over(const wchar_t* from, const wchar_t* to) {
  // Windows does not replace an open file, and another writer closes its result a moment after it has renamed it.
  constexpr int kAttempts = 20;
  constexpr DWORD kPauseMilliseconds = 5;
  for (int attempt = 1; !MoveFileExW(from, to, MOVEFILE_REPLACE_EXISTING); ++attempt) {
    const bool may_be_open = GetLastError() == ERROR_ACCESS_DENIED || GetLastError() == ERROR_SHARING_VIOLATION;
    const char* error = last_error();
    if (may_be_open && replace_mapped(from, to)) break;
    if (!may_be_open || attempt == kAttempts) return error;
    Sleep(kPauseMilliseconds);
  }
  return nullptr;
}

const char* write_and_rename(const File& file, std::span<const std::byte> contents, const wchar_t* from,
                             const wchar_t* to) {
  const bool is_marked = set_delete_on_close(file, true);
  const char* error = write(file, contents);
  if (is_marked && !set_delete_on_close(file, false) && !error) error = last_error();
  if (!error) error = rename_over(from, to);
  if (error) DeleteFileW(from);
  return error;
}

}  // namespace

const char* map_file(const char* path, std::span<const std::byte>* contents) {
  WidePath wide = {};
  if (const char* error = append(wide, path)) return error;
  return map(open_existing(wide), contents);
}

const char* map_file_within(const char* folder, const char* relative, std::span<const std::byte>* contents) {
  WidePath path = {};
  WidePath root;
  if (const char* error = append(path, folder)) return error;
  if (const char* error = resolve(open_existing(path), root)) return error;
  for (const char* part : {"/", relative}) {
    if (const char* error = append(path, part)) return error;
  }
  const File file = open_existing(path);
  if (const char* error = resolve(file, path)) return error;
  const size_t length = std::wcslen(root);
  const bool inside = std::wcsncmp(root, path, length) == 0 && (root[length - 1] == L'\\' || path[length] == L'\\');
  return inside ? map(file, contents) : kLeadsOutOfFolder;
}

void unmap_file(std::span<const std::byte> contents) {
  if (!contents.empty()) UnmapViewOfFile(contents.data());
}

// Unlocking pages that are not locked takes them out of the working set.
void evict_mapped(std::span<const std::byte> part) { VirtualUnlock(const_cast<std::byte*>(part.data()), part.size()); }

const char* replace_file(const char* path, std::span<const std::byte> contents) {
  WidePath wide = {};
  WidePath temporary;
  if (const char* error = append(wide, path)) return error;
  remove_abandoned(wide);
  for (int number = 0; name_temporary(temporary, wide, number); ++number) {
    const File file(temporary, GENERIC_WRITE | DELETE, CREATE_NEW, FILE_ATTRIBUTE_NORMAL);
    if (file.is_open()) return write_and_rename(file, contents, temporary, wide);
    // Another writer's file, which is marked for deletion, denies access as a read-only folder does.
    const bool may_be_marked = GetLastError() == ERROR_ACCESS_DENIED || GetLastError() == ERROR_DELETE_PENDING;
    if (GetLastError() != ERROR_FILE_EXISTS && !(may_be_marked && number < kUsualTemporaries)) return last_error();
  }
  return kTooLong;
}

}  // namespace sennet::platform
