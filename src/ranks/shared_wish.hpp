#pragma once

#include "ranks/ranks.hpp"

namespace brisk {

/// Lets any rank of a group tell the first few that it wishes to stop, at any time and without a collective call.
/// Each rank sends them one message: when it has the wish, or else when it closes this.
class SharedWish {
 public:
  /// All ranks make one with the same arguments. Nothing else may use the tag.
  SharedWish(Ranks& ranks, int listeners, int tag);

  void make() { answer(true); }
  /// On a listener, whether another rank has made the wish.
  [[nodiscard]] bool isHeard();
  /// A listener waits idly for the messages of all.
  void close();

 private:
  struct Answer {
    bool isWish = false;
    std::unique_ptr<Ranks::Transfer> arrival;
  };

  void answer(bool isWish);

  Ranks& ranks_;
  int listeners_, tag_;
  bool answered_ = false;
  std::vector<Answer> answers_;
};

}  // namespace brisk
