#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "sources/input_files.h"

namespace parka {

/// The text of `file` as valid UTF-8, which may start with a byte-order mark. Without `encoding`,
/// UTF-8, UTF-16 and UTF-32 are recognized, and Windows-1252 and GBK where the text reads well in
/// them, which `notice` is told.
Result<SeekableFile> AsUtf8(const SeekableFile& file, const std::string& encoding,
                            const std::function<void(const std::string&)>& notice);

/// The LF, CRLF and CR line ends in `text`, which the byte `next` follows. Each counts at its end.
int64_t CountLineEnds(std::string_view text, char next);
/// The number, from 1, of the line that holds the byte at `offset`.
int64_t LineAt(arrow::io::RandomAccessFile& file, int64_t offset);

}  // namespace parka
