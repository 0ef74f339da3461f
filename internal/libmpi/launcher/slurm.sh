#!/bin/bash
# Starts a one-node Slurm in namespaces of its own, and runs jobs in each way that users do.
#
# usage: slurm.sh OPENMPI5 MPICH5    (the prefixes of conda-forge's packages)
# It needs root, and Debian's slurmctld, slurmd, slurm-client, iproute2 and both MPIs.
set -euo pipefail

if [ "$(id -u)" != 0 ] || [ $# != 2 ]; then
	echo "usage, as root: slurm.sh OPENMPI5 MPICH5" >&2
	exit 1
fi
cd "$(dirname "$0")/../../.."

# The kernel ends every process of the namespace when this script does.
if [ -z "${SLURM_TEST_DIR:-}" ]; then
	SLURM_TEST_DIR=$(mktemp -d)
	trap 'rm -rf "$SLURM_TEST_DIR"' EXIT
	go build -o "$SLURM_TEST_DIR" ./internal/libmpi/launcher/testdata/whoami ./cmd/mpipe-info ./examples/cg
	export SLURM_TEST_DIR
	timeout -k 5 600 unshare --net --uts --ipc --pid --fork --kill-child --mount-proc bash internal/libmpi/launcher/slurm.sh "$@"
	exit
fi

openmpi5=$1 mpich5=$2
cd "$SLURM_TEST_DIR"
mkdir state spool tmp
hostname localhost
mount -t tmpfs tmpfs /dev/shm
ip link set lo up
# The resolver offers no IPv4 address, not even loopback's, until some other interface has one.
ip link add wire type veth peer name wire2
ip address add 198.18.0.1/24 dev wire
ip link set wire up

cat >slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthType=auth/none
CredType=cred/none
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
TmpFS=$PWD/tmp
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
SlurmctldLogFile=$PWD/slurmctld.log
SlurmdLogFile=$PWD/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
LaunchParameters=use_interactive_step
SlurmdParameters=config_overrides
ReturnToService=2
NodeName=localhost CPUs=16
PartitionName=all Nodes=localhost Default=YES
CONF
export SLURM_CONF=$PWD/slurm.conf TMPDIR=$PWD/tmp SHELL=/bin/bash HOME=$PWD
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader UCX_TLS=self,sm
# Three embedded ranks cannot be mistaken for the two or four of a job.
export MPIPE_RANKS=3
embedded="embedded 0/3,embedded 1/3,embedded 2/3"
two="mpi 0/2,mpi 1/2"
four="mpi 0/4,mpi 1/4,mpi 2/4,mpi 3/4"

slurmctld
slurmd
for _ in $(seq 100); do
	[ "$(sinfo -h -o %t 2>/dev/null)" = idle ] && break
	sleep 0.2
done

failures=0

# check runs a shell command, and passes its status and the ranks' lines to a judge.
check() {
	local judge=$1 want=$2 command=$3 status=0
	timeout -k 5 60 bash -c "$command" >out 2>&1 </dev/null || status=$?
	if "$judge" "$status" "$({ grep -aoE '(mpi|embedded) [0-9]+/[0-9]+' out || true; } | sort | paste -sd,)" "$want"; then
		echo "ok: $command"
	else
		echo "FAIL: $command: want $judge $want, got status $status and:"
		cat out
		failures=$((failures + 1))
	fi
}
ranks() { [ "$1" = 0 ] && [ "$2" = "$3" ]; }
says() { [ "$1" = 0 ] && grep -aq -- "$3" out; }
refusal() { [ "$1" != 0 ] && [ "$1" != 124 ] && [ -z "$2" ] && grep -aq -- "$3" out; }

# typed runs a command on a terminal, and types a line into it.
typed() { printf '%s; exit\n' "$2" | script -qec "$1" /dev/null; }
# batch submits a script, and prints its output.
batch() { sbatch -Q --wait -o batch.out -n 2 --wrap "$1" && cat batch.out; }
export -f typed batch

check ranks "$two" 'srun --mpi=pmix -n 2 ./whoami'
check ranks "$four" 'srun --mpi=pmi2 -n 4 ./whoami'
check says "mpi 1/2 1 $openmpi5/lib/" "LD_LIBRARY_PATH=$openmpi5/lib srun --mpi=pmix -n 2 ./whoami place"
check says "mpi 1/2 1 $mpich5/lib/" "LD_LIBRARY_PATH=$mpich5/lib srun --mpi=pmi2 -n 2 ./whoami place"
check says "$mpich5/lib/" "LD_LIBRARY_PATH=$mpich5/lib srun --mpi=pmix -n 1 ./mpipe-info"
check says "ranks=4" 'srun --mpi=pmix -n 4 ./cg'

# A library that cannot reach the launcher never runs as several jobs.
check refusal "give srun the --mpi" 'srun --mpi=none -n 2 ./whoami'
check refusal "give srun the --mpi" 'MPIPE_MPI_LIB=libmpich.so.12 srun --mpi=pmix -n 2 ./whoami'
check refusal "PMI" 'MPIPE_MPI_LIB=libmpi.so.40 srun --mpi=none -n 2 ./whoami'
check refusal "give srun the --mpi" "LD_LIBRARY_PATH=$openmpi5/lib srun --mpi=pmi2 -n 2 ./whoami"

for plugin in pmix pmi2 none; do
	check ranks "mpi 0/1" "srun --mpi=$plugin -n 1 ./whoami"
	check ranks "$embedded" "typed 'srun --mpi=$plugin -n 4 --pty bash' ./whoami"
done
check ranks "$embedded" 'MPIPE_TRANSPORT=embedded srun --mpi=pmix -n 1 ./whoami'
check ranks "$embedded,$two" 'srun --mpi=pmix -n 2 ./whoami during ./whoami'
check ranks "$embedded,$two" 'srun --mpi=pmi2 -n 2 ./whoami after ./whoami'

# Under --pty only the first task's output is shown.
check ranks "mpi 0/2" "typed 'srun --mpi=pmix -n 2 --pty ./whoami' ''"
check ranks "mpi 0/2" "typed 'srun --mpi=pmix -n 2 --pty bash -c \"timeout 30 ./whoami && true\"' ''"
check ranks "$embedded" "typed 'srun --mpi=pmix -n 1 --pty dash' 'env ./whoami | cat'"
check says "embedded, since an interactive shell" "typed 'srun --mpi=pmix -n 4 --pty bash' ./mpipe-info"
check ranks "$two" "typed 'srun --mpi=pmi2 -n 4 --pty bash' 'srun --overlap --mpi=pmix -n 2 ./whoami'"
check ranks "$two" "typed 'srun --mpi=pmix -n 4 --pty bash' 'mpiexec.mpich -launcher fork -n 2 ./whoami'"
check says "set MPIPE_TRANSPORT to" "typed 'srun --mpi=pmix -n 4 --pty bash' '( (sleep 0.5; exec ./whoami) & ) | cat'"

check ranks "$embedded" 'batch ./whoami'
check ranks "$two" 'batch "srun --mpi=pmix ./whoami"'
check ranks "$two" 'batch "mpiexec.openmpi ./whoami"'
check ranks "$two" 'batch "mpiexec.mpich -n 2 ./whoami"'
check ranks "$embedded" "typed 'srun --mpi=pmix -n 4 --pty bash' 'batch ./whoami'"

check ranks "$embedded" 'salloc -n 2 ./whoami'
check ranks "$two" 'salloc -n 2 srun --mpi=pmi2 ./whoami'
check ranks "$embedded" "typed 'salloc -n 2' ./whoami"
check ranks "$two" "typed 'salloc -n 2' 'srun --mpi=pmix ./whoami'"
check ranks "$two" "typed 'salloc -n 2' 'mpiexec.openmpi -n 2 ./whoami'"

[ $failures = 0 ]
