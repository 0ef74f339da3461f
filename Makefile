SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c

# The linter, and programs from conda-forge, go here.
CACHE ?= $(HOME)/.cache/mpipe
MODULES := . bench tools/asm tools/ptx
LINT := $(CACHE)/golangci-lint-2.16.0/golangci-lint
# Ranks spin while they wait, so packages are tested one at a time.
TEST := go test -p 1 -vet=off -timeout 15m
# This compiles packages and their tests on all cores first, which -p 1 would not.
COMPILE := go list -test -export -deps -f '{{/* nothing */}}'
RANKS ?= 4

TEST_DEBS := gcc openmpi-bin libopenmpi-dev mpich libmpich-dev pocl-opencl-icd python3-mpi4py python3-numpy python3-msgpack libmsgpack-dev libucx-dev git
ARM_DEBS := qemu-user libc6-arm64-cross
SLURM_DEBS := slurmctld slurmd slurm-client slurm-wlm-basic-plugins iproute2
BENCH_DEBS := g++ libopenblas-openmp-dev libtrilinos-kokkos-dev libtrilinos-kokkos-kernels-dev libcereal-dev libpetsc-real-dev python3-mpi4py-fft

export OMPI_ALLOW_RUN_AS_ROOT := 1
export OMPI_ALLOW_RUN_AS_ROOT_CONFIRM := 1

# need installs Debian packages as root, and names them to anyone else.
need = @missing=$$(for p in $(1); do dpkg-query -W -f '$${db:Status-Status}' $$p 2>/dev/null | grep -qx installed || echo $$p; done | xargs); \
	if [ -z "$$missing" ]; then :; \
	elif ! command -v apt-get >/dev/null; then echo "Without the like of Debian's $$missing, some of this is skipped." >&2; \
	elif [ "$$(id -u)" = 0 ]; then apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq $$missing >/dev/null; \
	else echo "This needs: sudo apt-get install $$missing" >&2; exit 1; fi

.PHONY: run packages test test-mpi test-long test-race test-cgo test-arm64 test-mpi5 test-vendors test-slurm test-hosts test-cross lint generate check-generated bench bench-gpu

# Solves a generated problem on embedded ranks. For example: make run ARGS='-matrix A.mtx -rhs 4'
run:
	CGO_ENABLED=0 go run ./examples/cg -ranks $(RANKS) $(ARGS)

packages:
	$(call need,$(TEST_DEBS))

# Runs every test, on embedded ranks and under both of Debian's MPIs.
test: packages
	$(COMPILE) ./...
	$(TEST) ./...
	for m in $(filter-out .,$(MODULES)); do go test -C $$m ./...; done

# Runs some packages' tests on RANKS ranks of MPIEXEC.
MPIEXEC ?= mpiexec
PACKAGES ?= ./proptest/suite
test-mpi:
	$(TEST) -count 1 -exec '$(MPIEXEC) -n $(RANKS)' $(PACKAGES)

# Runs the property suites on many more cases, new each time.
test-long:
	RAPID_CHECKS=500 RAPID_SEED=0 go test -count 1 -timeout 0 -skip UnderMPI ./proptest/suite
	RAPID_CHECKS=500 RAPID_SEED=0 go test -count 1 -timeout 0 -exec '$(MPIEXEC) -n $(RANKS)' ./proptest/suite
	go test -count 1 -timeout 0 ./internal/gen -run TestRandomKernels -kernels 200 -seed $$RANDOM

# These start whole jobs that fail, and mostly wait. They take the same ways in every build.
FAILING_JOBS := TestAFailure|TestAWrongLibrary|TestMisuse|TestAStartThat|TestALongWait|TestEndingTheJob

RACED := ./comm ./pipe ./views ./assert ./dist ./halo ./layout ./file ./window ./internal/parallel ./internal/transport/node ./internal/testing/kernels
test-race:
	$(COMPILE) -race $(RACED)
	GORACE=atexit_sleep_ms=50 $(TEST) -race -short $(RACED) -skip '$(FAILING_JOBS)|TestProfilers|TestKernels/opencl|TestEmbeddedUnchecked'

# Covers both ways of calling C: cgo under its strictest checks, and purego.
test-cgo:
	GOEXPERIMENT=cgocheck2 $(COMPILE) ./comm
	GOEXPERIMENT=cgocheck2 $(TEST) -short ./comm -run '^TestUnderMPI'
	CGO_ENABLED=0 $(COMPILE) ./comm ./device ./examples/cg
	CGO_ENABLED=0 $(TEST) -short ./comm ./device ./examples/cg -skip '$(FAILING_JOBS)'

test-arm64:
	$(call need,$(ARM_DEBS))
	GOARCH=arm64 CGO_ENABLED=0 $(COMPILE) ./batch ./comm ./internal/testing/kernels
	GOARCH=arm64 CGO_ENABLED=0 $(TEST) -short -exec 'qemu-aarch64 -L /usr/aarch64-linux-gnu' \
		-skip 'TestSuite/(opencl|cuda)|TestSuite/host/portable|GPU|Device|/portable' ./internal/simd ./internal/reduce ./internal/parallel ./batch
	GOARCH=arm64 CGO_ENABLED=0 $(TEST) -exec 'qemu-aarch64 -L /usr/aarch64-linux-gnu' -run 'TestBadArguments|TestEmbeddedDeadlocks' ./comm
	GOARCH=arm64 CGO_ENABLED=0 $(TEST) -short -exec 'qemu-aarch64 -L /usr/aarch64-linux-gnu' -run TestKernels/host/neon ./internal/testing/kernels
	$(TEST) ./internal/gen -run TestRandomKernels -arm64 'qemu-aarch64 -L /usr/aarch64-linux-gnu'

$(addprefix $(CACHE)/,openmpi-5 mpich-5 impi_rt-2021.17 mvapich-4.1):
	@command -v micromamba >/dev/null || { echo "This needs micromamba: https://mamba.readthedocs.io" >&2; exit 1; }
	micromamba create -y -q -p $@ -c conda-forge $$(sed 's/-\([0-9]\)/=\1/' <<<$(@F))

# These two run the suites that depend on the library. They need root for a network
# namespace, since some launchers will not keep to loopback.
OTHER_MPIS = unshare --net sh -c 'ip link set lo up && $(TEST) -timeout 30m -count 1 ./comm ./internal/libmpi ./internal/libmpi/launcher ./cmd/mpipe-info'
OVER_UCX := OMPI_MCA_pml=ucx OMPI_MCA_pml_ucx_tls=any OMPI_MCA_pml_ucx_devices=any
OVER_OFI := OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi OMPI_MCA_osc=^ucx OMPI_MCA_opal_common_ofi_provider_include=tcp;ofi_rxm

# conda-forge's Open MPI 5, MPICH 5 and the standard ABI.
test-mpi5: $(CACHE)/openmpi-5 $(CACHE)/mpich-5
	$(call need,$(TEST_DEBS) iproute2)
	MPIPE_TEST_MPIEXEC='$(CACHE)/openmpi-5/bin/mpiexec,$(CACHE)/mpich-5/bin/mpiexec,MPIPE_MPI_LIB=$(CACHE)/mpich-5/lib/libmpi_abi.so.1 $(CACHE)/mpich-5/bin/mpiexec' \
		$(OTHER_MPIS)

# conda-forge's Intel MPI and MVAPICH, Open MPI 4 and 5 over UCX, and 5 over libfabric,
# whose TCP is too slow for the long tests.
test-vendors: $(CACHE)/impi_rt-2021.17 $(CACHE)/mvapich-4.1 $(CACHE)/openmpi-5
	$(call need,$(TEST_DEBS) iproute2)
	MPIPE_TEST_MPIEXEC='$(CACHE)/impi_rt-2021.17/bin/mpiexec,$(CACHE)/mvapich-4.1/bin/mpiexec,$(OVER_UCX) mpiexec.openmpi,$(OVER_UCX) $(CACHE)/openmpi-5/bin/mpiexec' \
		$(OTHER_MPIS)
	GOFLAGS=-short MPIPE_TEST_MPIEXEC='$(OVER_OFI) $(CACHE)/openmpi-5/bin/mpiexec' $(OTHER_MPIS)

# Starts a one-node Slurm in namespaces, and runs jobs by srun, sbatch and salloc. It needs root.
test-slurm: $(CACHE)/openmpi-5 $(CACHE)/mpich-5
	$(call need,$(TEST_DEBS) $(SLURM_DEBS))
	internal/libmpi/launcher/slurm.sh $(CACHE)/openmpi-5 $(CACHE)/mpich-5

# Runs a job across two network namespaces, and kills one's ranks. It needs root.
test-hosts:
	$(call need,$(TEST_DEBS) iproute2)
	internal/testing/neighbours/twohosts.sh

# Compiles every package for linux/arm64, macOS and Windows.
test-cross:
	$(call need,$(ARM_DEBS))
	$(TEST) ./internal/testing/neighbours -run Cross -cross

# The linter reads only the Go that it was built with, or an older one.
$(LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(lastword $(subst -, ,$(@D)))

lint: $(LINT)
	for m in $(MODULES); do (cd $$m && go vet ./... && $(LINT) run --config $(CURDIR)/.golangci.yml ./...); done

# One release of NVRTC gives the same PTX on every machine.
NVRTC := $(CACHE)/nvrtc-12.0.76
$(NVRTC):
	micromamba create -y -q --no-deps -p $@ -c conda-forge cuda-nvrtc=12.0.76

generate: $(NVRTC)
	for m in . bench; do MPIPE_NVRTC=$(NVRTC)/lib go generate -C $$m ./...; done

check-generated: generate
	git diff --exit-code --stat -- '*.ptx' internal/simd '*_gen.go' '*/kernelcode/*'

bench:
	$(call need,$(TEST_DEBS) $(BENCH_DEBS))
	go run -C bench ./dot
	go run -C bench ./messages $(if $(CHART),-chart $(abspath $(CHART)))
	go run -C bench ./values
	go run -C bench ./kernels
	go run -C bench ./files

bench-gpu:
	go run -C bench ./gpu
	go run -C bench ./kernels -gpu
	go run -C bench ./messages -gpu -openmpi $(MPIEXEC) -contestants '^(embedded|Open MPI)$$'
