#include "formats/tpr.hpp"

#include <cstring>

#include "formats/input_file.hpp"
#include "formats/simulators.hpp"
#include "formats/tpr_input.hpp"
#include "model/validation.hpp"

namespace brisk {
namespace {

using tpr::Format;
using tpr::Input;
using tpr::require;

/// The header is always in XDR.
struct Header {
  Format format = Format::kNewest;
  bool doublePrecision = false;
  bool packedBody = false;
  int atomCount = 0;
  int temperatureGroupCount = 0;
  bool hasVelocities = false;
  bool hasForces = false;
};

void requireSignature(std::span<const std::byte> bytes) {
  // Two lengths come before the text.
  constexpr std::string_view kSignature = "VERSION";
  constexpr std::size_t kOffset = 8;
  if (bytes.size() < kOffset + kSignature.size() ||
      std::memcmp(bytes.data() + kOffset, kSignature.data(), kSignature.size()) != 0) {
    throw Error("it is not a GROMACS run input (tpr) file. Make one with gmx grompp");
  }
}

void requireKnownFormat(Format format, std::string_view writer) {
  if (format < Format::kOldest) {
    throw Error(
        "it has format {} ({}), and the oldest that Brisk reads is {} (GROMACS 5.1). Make it again with a newer gmx "
        "grompp, or convert it with gmx convert-tpr",
        static_cast<int>(format), printable(writer), static_cast<int>(Format::kOldest));
  }
  if (format > Format::kNewest) {
    throw Error(
        "it has format {} ({}), and the newest that Brisk reads is {} (GROMACS 2026). Make it again with gmx grompp "
        "of GROMACS 2026 or earlier, or update Brisk",
        static_cast<int>(format), printable(writer), static_cast<int>(Format::kNewest));
  }
}

Header readHeader(Input& input) {
  Header header;
  const std::string_view writer = input.text();
  const int realSize = input.int32();
  require(realSize == 4 || realSize == 8, "its precision is neither single nor double");
  header.doublePrecision = realSize == 8;
  input.setDoublePrecision(header.doublePrecision);
  header.format = static_cast<Format>(input.int32());
  requireKnownFormat(header.format, writer);
  const int generation = input.int32();
  if (const std::string_view tag = input.text(); tag != "release") {
    throw Error("it was made by a modified GROMACS ({}). Make it again with gmx grompp of a released version",
                printable(tag));
  }
  header.atomCount = input.int32();
  header.temperatureGroupCount = input.int32();
  input.skipInts(1);  // The lambda state and lambda, which the run parameters also give.
  input.skipReals(1);
  const bool hasParameters = input.flag();
  const bool hasTopology = input.flag();
  const bool hasPositions = input.flag();
  header.hasVelocities = input.flag();
  header.hasForces = input.flag();
  const bool hasBox = input.flag();
  require(hasParameters && hasTopology && hasPositions && hasBox, "it lacks parameters, topology, positions or box");
  constexpr int kFirstPackedGeneration = 27;
  header.packedBody = header.format >= Format::kPackedBody && generation >= kFirstPackedGeneration;
  return header;
}

System readBody(Input& input, const Header& header) {
  System system;
  State& state = system.state;
  RunParameters& run = system.parameters;
  state.box = input.matrix();
  run.pressureCoupling.relativeBox = input.matrix();
  run.pressureCoupling.boxVelocity = input.matrix();
  input.skipReals(header.temperatureGroupCount);
  system.topology = tpr::readTopology(input);
  require(system.topology.atomCount == header.atomCount, "its header and topology differ in the number of atoms");
  state.positions = input.atomVectors(header.atomCount);
  if (header.hasVelocities) state.velocities = input.atomVectors(header.atomCount);
  if (header.hasForces) input.skipReals(std::uint64_t{3} * header.atomCount);
  tpr::readParameters(input, system.topology, run);
  require(input.remaining() == 0, "it goes on after its last setting");
  run.otherFeatures = input.features();
  state.step = run.firstStep;
  state.time = run.timeOrigin + static_cast<double>(run.firstStep) * run.timeStep;
  return system;
}

System readAll(std::span<const std::byte> bytes) {
  Input start(XdrReader(bytes), Format::kNewest);
  const Header header = readHeader(start);
  const std::span<const std::byte> body = start.bytes(header.packedBody ? start.int64() : start.remaining());
  if (header.packedBody) start.bytes(-body.size() % 4);  // Padding.
  const auto encoding = header.packedBody ? XdrReader::Encoding::kPacked : XdrReader::Encoding::kXdr;
  Input input(XdrReader(body, encoding, header.doublePrecision), header.format);
  System system = readBody(input, header);
  if (const std::optional<std::string_view> fault = findFault(system)) throw DamagedFile("{}", *fault);
  // Brisk starts from full-step velocities only in a run that is no continuation.
  if (system.parameters.integrator == Integrator::kVelocityVerlet && !runsOnModularSimulator(system)) {
    system.parameters.constraints.continuation = false;
  }
  return system;
}

}  // namespace

System parseTpr(std::span<const std::byte> bytes) {
  requireSignature(bytes);
  try {
    return readAll(bytes);
  } catch (const DamagedFile& damage) {
    throw Error("the file is truncated or damaged: {}. Copy it again, or make it again with gmx grompp", damage.what());
  }
}

System readTpr(const std::filesystem::path& path) {
  try {
    return parseTpr(readBytes(path, requireSignature));
  } catch (const Error& error) {
    throw Error("Cannot read {}: {}.", path.string(), error.what());
  }
}

}  // namespace brisk
