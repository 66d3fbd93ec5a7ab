#include "formats/tpr_input.hpp"

// Newer features of GROMACS keep their settings in a tree of named values.

#include <format>

namespace brisk::tpr {
namespace {

class TreeReader {
 public:
  TreeReader(Input& input, Visit visit) : input_(input), visit_(std::move(visit)) {}

  void readObject(int depth = 0) {
    for (int left = input_.count(); left > 0; --left) {
      path_.push_back(input_.text());
      readValue(depth + 1);
      path_.pop_back();
    }
  }

 private:
  void readValue(int depth) {
    constexpr int kDeepest = 32;
    require(depth <= kDeepest, "its settings are nested too deeply");
    const int tag = input_.uint8();
    if (tag == 'O') {
      readObject(depth);
    } else if (tag == 'A') {
      for (int left = input_.count(); left > 0; --left) readValue(depth + 1);
    } else {
      visit_(path_, tag == 's' ? Value(input_.text()) : Value(readNumber(tag)));
    }
  }

  double readNumber(int tag) {
    switch (tag) {
      case 'b':
      case 'c':
      case 'u':
        return input_.uint8();
      case 'i':
        return input_.int32();
      case 'l':
        return static_cast<double>(input_.int64());
      case 'f':
        return input_.float32();
      case 'd':
        return input_.float64();
      default:
        throw DamagedFile("a setting has the unknown type {}", tag);
    }
  }

  Input& input_;
  Visit visit_;
  Path path_;
};

void setField(std::array<ElectricField, 3>& fields, std::string_view axis, std::string_view key, const Value& value) {
  require(axis == "x" || axis == "y" || axis == "z", "an electric field has no direction");
  require(std::holds_alternative<double>(value), "an electric field is not a number");
  ElectricField& field = fields[axis[0] - 'x'];
  double* target = key == "E0"      ? &field.amplitude
                   : key == "omega" ? &field.frequency
                   : key == "t0"    ? &field.peakTime
                   : key == "sigma" ? &field.width
                                    : nullptr;
  require(target != nullptr, "an electric field has an unknown setting");
  *target = std::get<double>(value);
}

std::string featureOf(std::string_view module) {
  if (module == "density-guided-simulation") return "density fitting (density-guided-simulation)";
  if (module == "qmmm-cp2k") return "QM/MM (qmmm-cp2k)";
  if (module == "colvars") return "Colvars";
  if (module == "nnpot") return "neural network potentials (nnpot)";
  if (module == "fmm") return "the fast multipole method (fmm)";
  return std::format("the module {:.40}", module);
}

}  // namespace

std::array<ElectricField, 3> readModuleSettings(Input& input) {
  std::array<ElectricField, 3> fields;
  // Paths are section, module, setting; the electric field has the axis before the setting.
  TreeReader(input, [&](const Path& path, const Value& value) {
    if (path.size() == 4 && path[1] == "electric-field") setField(fields, path[2], path[3], value);
    if (path.size() != 3) return;
    const bool active =
        (path[2] == "active" && value != Value(0.0)) || (path[2] == "backend" && value != Value("inactive"));
    if (active) input.noteFeature(true, featureOf(path[1]));
  }).readObject();
  return fields;
}

void readTree(Input& input, const Visit& visit) { TreeReader(input, visit).readObject(); }

void skipModuleData(Input& input) {
  readTree(input, [](const Path&, const Value&) {});
}

std::array<ElectricField, 3> readCosineField(Input& input) {
  std::array<ElectricField, 3> fields;
  for (ElectricField& field : fields) {
    const int spaceCount = input.count();
    const int timeCount = input.count();
    const std::vector<double> inSpace = input.reals(spaceCount);
    input.skipReals(spaceCount);  // Phases, which no version has used.
    const std::vector<double> inTime = input.reals(timeCount);
    input.skipReals(timeCount);
    if (spaceCount == 0) continue;
    field.amplitude = inSpace[0];
    if (timeCount > 0) field.frequency = inTime[0];
    if (timeCount == 3) {
      field.peakTime = inTime[1];
      field.width = inTime[2];
    }
  }
  return fields;
}

}  // namespace brisk::tpr
