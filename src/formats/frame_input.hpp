#pragma once

#include <functional>
#include <istream>
#include <vector>

#include "formats/xdr_reader.hpp"

namespace brisk {

/// A frame whose bytes have been read. Calling it decodes them, on any thread. Empty if only blanks were left.
using PendingFrame = std::function<State()>;

/// What the reader of a trajectory's format takes a frame from. Readers throw an Error if they cannot.
struct FrameInput {
  std::istream& stream;
  int atomCount = 0;      ///< What the frame must have.
  std::int64_t step = 0;  ///< For a frame that gives none.

  [[nodiscard]] bool isAtEnd() const {
    const bool atEnd = stream.peek() == std::istream::traits_type::eof();
    if (stream.bad()) throw Error("the disk reports an error");
    return atEnd;
  }

  [[nodiscard]] std::vector<std::byte> bytes(std::size_t size) const {
    std::vector<std::byte> taken(size);
    stream.read(reinterpret_cast<char*>(taken.data()), static_cast<std::streamsize>(size));
    if (!stream) throw DamagedFile("it ends before its data do");
    return taken;
  }

  void requireAtoms(std::int64_t count) const {
    if (count != atomCount) {
      throw Error("it has {} atoms, and the run input has {}. gmx convert-tpr makes an input for a subset", count,
                  atomCount);
    }
  }
};

}  // namespace brisk
