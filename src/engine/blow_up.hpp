#pragma once

#include <string>

#include "model/error.hpp"
#include "model/system.hpp"

namespace brisk {

/// What the device says about the first step that went wrong.
struct Failure {
  enum class Kind { kMove, kForce, kBox };
  Kind kind = Kind::kMove;
  int atom = -1;  ///< -1 if it names none.
};

/// The end of a run whose atoms or box have gone out of control. The message gives the step, the place and a cause.
class BlowUp : public Error {
 public:
  /// `sound` is the start of the step that failed.
  BlowUp(const System& system, State sound, const Failure& failure);

  [[nodiscard]] const State& lastSoundState() const { return sound_; }

 private:
  State sound_;
};

/// The message for a run whose constraints cannot be met around this atom before the first step.
[[nodiscard]] std::string explainFailedStart(const System& system, int atom);

/// Such as "atom 17 (CA of residue ALA 2 in Protein_A)", with the numbers of a structure file. `atom` counts from 0.
[[nodiscard]] std::string describeAtom(const Topology& topology, int atom);

/// Names the closest two atoms that it finds to overlap, or is empty.
[[nodiscard]] std::string describeOverlap(const System& system, const State& state);

}  // namespace brisk
