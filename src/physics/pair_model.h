// The constants of the pair potential.
#pragma once

#include "device/dialect.h"

BEGIN_KERNELS

enum { kMostCoulombDegree = 16, kDispersionDegree = 12 };
enum { kShiftedLennardJones, kForceSwitch, kPotentialSwitch };

/// What selects the code of a pair kernel. Device code has these as compile-time constants.
STRUCT(PairFlavour) {
  int degree;          ///< Of the force polynomial; the potential's is one more.
  int centred;         ///< Whether PairModel::centre is other than 0.
  int forceVanishes;   ///< The Coulomb force is 0 at the cut-off.
  int mesh;            ///< The mesh carries the rest of 1/r, also for excluded pairs beyond the cut-off.
  int lennardJones;    ///< How it is brought to 0.
  int twinRange;       ///< The two cut-offs differ.
  int dispersionMesh;  ///< LJ-PME.
};

/// Within the cut-off, two unit charges have the potential 1/r - coulombShift + Q(t) and the force (1/r^3 + P(t)) r,
/// where t = r^2 - centre. An excluded pair keeps only Q and P. Reaction field and both Ewald splits have this form.
STRUCT(PairModel) {
  PairFlavour flavour;
  float cutoffSquared, lennardJonesCutoffSquared;
  float centre, coulombShift;
  float p[kMostCoulombDegree + 1];
  float q[kMostCoulombDegree + 2];

  /// With s = max(r - switchRadius, 0), the term r^-n / n becomes r^-n / n - a s^3 / 3 - b s^4 / 4 - shift, for n = 6
  /// and 12. Only a force switch has a and b.
  float switchRadius;
  float a6, b6, shift6, a12, b12, shift12;
  /// A potential switch multiplies the potential by 1 + c3 s^3 + c4 s^4 + c5 s^5.
  float c3, c4, c5;

  /// With LJ-PME, pairs take back what the mesh has: 6 C (Q6(t) - meshShift) and the force 6 C P6(t) r, where
  /// t = r^2 - rvdw^2 / 2. An excluded pair has no shift.
  float meshShift;
  float p6[kDispersionDegree + 1];
  float q6[kDispersionDegree + 2];
};

END_KERNELS
