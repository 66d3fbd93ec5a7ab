// What the kernels of free energy share.
#pragma once

#include "atoms/sums.h"

BEGIN_KERNELS

/// As LambdaComponent.
enum { kMassLambda = 1, kCoulombLambda, kLennardJonesLambda, kBondedLambda, kRestraintLambda, kLambdaComponents = 7 };

/// An array of these has the foreign states first, and then the run's own lambda.
STRUCT(LambdaPoint) { float of[kLambdaComponents]; };

STRUCT(LambdaTask) {
  ForceLayout forceLayout;
  int now;       ///< The index of this step's LambdaPoint.
  int measure;   ///< Sum the virial,
  int energies;  ///< the energies and their derivatives too,
  int foreign;   ///< and the differences to this many states.
};

/// An atom in both states. Perturbed atoms have no charge and type 0 in the slots.
WIDE_STRUCT(AtomStates) {
  float chargeA, chargeB;  ///< Scaled.
  ushort typeA, typeB;     ///< The topology's.
  int perturbed;           ///< Its index among the perturbed atoms, or -1.
};

/// Responses to lambda have sums of their own, laid out as the scalar sums are. The first are the derivatives by each
/// component. Overlaps can give a state energies beyond any fixed point, so a response takes two sums: one for ordinary
/// addends, and the next for huge ones over HUGE_UNIT.
enum { kMeshEnergyA = kLambdaComponents, kMeshEnergyB, kFirstDifference, kMostForeignStates = 500 };
#define HUGE_UNIT 0x1p36F

/// The first sums take the virial of the mesh's states, which nothing reads.
DEVICE int sumOfResponse(int which) { return kSumVirial + 6 + 2 * which; }

DEVICE void addResponse(GLOBAL int64* responses, int item, int which, float value) {
  if (value == 0) return;
  if (fabs(value) < 0x1p32F) {
    addSum(responses, item, sumOfResponse(which), value);
  } else {
    addSum(responses, item, sumOfResponse(which) + 1, greater(-0x1p32F, lesser(value * (1 / HUGE_UNIT), 0x1p32F)));
  }
}

/// Every kernel that adds forces starts with these.
#define LAMBDA_PARAMETERS                                                                                    \
  const LambdaTask task, GLOBAL const LambdaPoint *RESTRICT lambdas, GLOBAL const Cell *RESTRICT cell,       \
      GLOBAL const int *RESTRICT slotOf, GLOBAL const int4 *RESTRICT positions, GLOBAL int *RESTRICT forces, \
      GLOBAL int64 *RESTRICT sums, GLOBAL int64 *RESTRICT responses, GLOBAL int *RESTRICT status

DEVICE float mixed(float a, float b, float lambda) { return mulAdd(lambda, b - a, a); }

END_KERNELS
