# make build   builds build/bin/brisk
# make demo    installs missing Debian packages, builds, and simulates a small peptide
# make test    installs missing Debian packages, builds the tests and runs them
# make lint    installs missing Debian packages, and runs clang-format and clang-tidy
# make sycl    builds the SYCL plug-in too, with the compiler in SYCL_CXX

BUILD ?= build
CMAKE_FLAGS ?=
SYCL_CXX ?= $(firstword $(shell command -v icpx; command -v acpp))
JOBS ?= $(shell nproc)

BUILD_PACKAGES := ninja-build pkg-config libhwy-dev libfftw3-dev libcli11-dev libvkfft-dev libmd-dev ocl-icd-opencl-dev
TEST_PACKAGES := $(BUILD_PACKAGES) libgtest-dev librapidcheck-dev pocl-opencl-icd libopenmpi-dev
LINT_PACKAGES := $(TEST_PACKAGES) clang-format-22 clang-tidy-22

# A folder's files are compiled together, which takes a third of the time.
CONFIGURE = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING -DCMAKE_UNITY_BUILD=ON $(CMAKE_FLAGS)
COMPILE = cmake --build $(BUILD) -j $(JOBS)
SOURCES = $(shell find include src tests -name '*.cpp' -o -name '*.hpp' -o -name '*.h')
TIDY = run-clang-tidy-22 -quiet -j $(JOBS) -p $(BUILD) -config-file .clang-tidy -clang-tidy-binary tools/clang-tidy

.PHONY: build demo test lint sycl
.NOTPARALLEL:

build:
	$(CONFIGURE) -DBRISK_TESTS=OFF
	$(COMPILE)

sycl:
	@command -v "$(SYCL_CXX)" >/dev/null || { echo "No SYCL compiler was found: see docs/backends.md." >&2; exit 1; }
	$(CONFIGURE) -DBRISK_SYCL_COMPILER="$$(realpath -s "$$(command -v "$(SYCL_CXX)")")"
	$(COMPILE) --target brisk brisk_sycl

demo:
	@tools/install-packages $(BUILD_PACKAGES)
	@$(MAKE) --no-print-directory build
	@rm -rf $(BUILD)/demo && mkdir $(BUILD)/demo
	$(BUILD)/bin/brisk mdrun -v -s examples/peptide/md.tpr -deffnm $(BUILD)/demo/md
	@echo "The results are in $(BUILD)/demo:" && ls $(BUILD)/demo

test:
	@tools/install-packages $(TEST_PACKAGES)
	$(CONFIGURE) -DBRISK_TESTS=ON
	$(COMPILE)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error

# clang-tidy needs the generated files, so this builds first. It reaches headers through the files that include them.
# It cannot read the SYCL plug-in, whose headers only a SYCL compiler has.
lint:
	@tools/install-packages $(LINT_PACKAGES)
	@clang-format-22 --dry-run --Werror $(SOURCES)
	$(CONFIGURE) -DBRISK_TESTS=ON
	$(COMPILE)
	$(TIDY)
