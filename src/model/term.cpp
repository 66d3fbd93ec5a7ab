#include "model/term.hpp"

namespace brisk {
namespace {

constexpr EnumTable<Term, TermInfo> kTerms{std::to_array<TermInfo>({
    {"bonds", "Bond", 2},
    {"GROMOS-96 bonds", "G96Bond", 2},
    {"Morse bonds", "Morse", 2},
    {"cubic bonds", "Cubic Bonds", 2},
    {"connections", "Connect Bonds", 2},
    {"harmonic potentials", "Harmonic Pot.", 2},
    {"FENE bonds", "FENE Bonds", 2},
    {"tabulated bonds", "Tab. Bonds", 2},
    {"tabulated bonds without exclusions", "Tab. Bonds NC", 2},
    {"restraint potentials", "Restraint Pot.", 2},
    {"angles", "Angle", 3},
    {"GROMOS-96 angles", "G96Angle", 3},
    {"restricted bending angles", "Restr. Angles", 3},
    {"linear angles", "Lin. Angle", 3},
    {"bond-bond cross terms", "Bond-Cross", 3},
    {"bond-angle cross terms", "BA-Cross", 3},
    {"Urey-Bradley angles", "U-B", 3},
    {"quartic angles", "Quartic Angles", 3},
    {"tabulated angles", "Tab. Angles", 3},
    {"proper dihedrals", "Proper Dih.", 4},
    {"Ryckaert-Bellemans dihedrals", "Ryckaert-Bell.", 4},
    {"restricted dihedrals", "Restr. Dih.", 4},
    {"combined bending-torsion potentials", "CBT Dih.", 4},
    {"Fourier dihedrals", "Fourier Dih.", 4},
    {"improper dihedrals", "Improper Dih.", 4},
    {"periodic improper dihedrals", "Per. Imp. Dih.", 4},
    {"tabulated dihedrals", "Tab. Dih.", 4},
    {"CMAP corrections", "CMAP Dih.", 5},
    {"1-4 pairs", "LJ-14", 2},
    {"1-4 pairs with their own charges", "LJC-14 q", 2},
    {"listed non-bonded pairs", "LJC Pairs NB", 2},
    {"polarization", "Polarization", 2},
    {"water polarization", "Water Pol.", 5},
    {"Thole polarization", "Thole Pol.", 4},
    {"anharmonic polarization", "Anharm. Pol.", 2},
    {"position restraints", "Position Rest.", 1},
    {"flat-bottomed position restraints", "Flat-b. P-R.", 1},
    {"distance restraints", "Dis. Rest.", 2},
    {"orientation restraints", "Orient. Rest.", 2},
    {"angle restraints", "Angle Rest.", 4},
    {"angle restraints to the z axis", "Angle Rest. Z", 2},
    {"dihedral restraints", "Dih. Rest.", 4},
    {"constraints", "", 2},
    {"constraints without exclusions", "", 2},
    {"SETTLE", "", 3},
    {"virtual sites on one atom", "", 2},
    {"virtual sites of type 2", "", 3},
    {"virtual sites of type 2fd", "", 3},
    {"virtual sites of type 3", "", 4},
    {"virtual sites of type 3fd", "", 4},
    {"virtual sites of type 3fad", "", 4},
    {"virtual sites of type 3out", "", 4},
    {"virtual sites of type 4fd", "", 5},
    {"virtual sites of type 4fdn", "", 5},
    {"virtual sites of type N", "", 2},
})};

}  // namespace

const TermInfo& info(Term term) { return kTerms[term]; }

}  // namespace brisk
