#!/bin/bash
# Runs jobs over TCP across two hosts, which are network namespaces that this
# script makes and removes, and then kills one host's ranks in mid-job.
#
# usage: twohosts.sh [MPIEXEC...]    (default: Debian's Open MPI and MPICH)
# It needs root, and Debian's iproute2.
set -euo pipefail

if [ "$(id -u)" != 0 ] || ! command -v ip >/dev/null; then
	echo "twohosts.sh: network namespaces need root, and ip from Debian's iproute2" >&2
	exit 1
fi
[ $# -gt 0 ] || set -- mpiexec.openmpi mpiexec.mpich
cd "$(dirname "$0")/../../.."

# Each host is named by its address, in a range that is set aside for tests.
subnet=198.18.0
prefix=mpipe$$
work=$(mktemp -d)
made=()

cleanup() {
	for ns in "${made[@]}"; do
		ip netns pids "$ns" | xargs -r kill -KILL 2>/dev/null || true
		ip netns delete "$ns"
	done
	rm -rf "$work"
}
trap cleanup EXIT

fail() {
	echo "FAIL: $*" >&2
	cat "$work/out" "$work/err" >&2
	exit 1
}

go build -o "$work" ./internal/testing/neighbours/testdata/hosts ./examples/heat ./examples/bfs ./examples/farm
go test -c -o "$work" ./window ./proptest/suite

for host in 1 2; do
	ip netns add "$prefix-$host"
	made+=("$prefix-$host")
done
ip -n "$prefix-1" link add wire type veth peer name wire netns "$prefix-2"
for host in 1 2; do
	mkdir "$work/tmp$host"
	ip -n "$prefix-$host" address add "$subnet.$host/24" dev wire
	ip -n "$prefix-$host" link set wire up
	ip -n "$prefix-$host" link set lo up
done

# This stands in for ssh. A host also has its own name and shared memory, of which the second
# has too little for a window of the full size.
cat >"$work/remote" <<SCRIPT
#!/bin/bash
while [[ \$1 == -* ]]; do shift; done
host=\${1##*.}
shift
export TMPDIR="$work/tmp\$host"
exec ip netns exec "$prefix-\$host" unshare --uts --ipc --mount \\
	bash -c "hostname host\$host && mount -t tmpfs -o size=\$((host == 1 ? 256 : 20))m tmpfs /dev/shm && \$*"
SCRIPT
chmod +x "$work/remote"

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 UCX_TLS=self,tcp UCX_NET_DEVICES=wire

# job runs a program on two ranks of each host, starting from the first.
job() {
	local flags=(--host "$subnet.1:2,$subnet.2:2" --bind-to none --mca plm_rsh_agent "$work/remote"
		--mca pml ob1 --mca btl self,vader,tcp --mca btl_tcp_if_include wire --mca oob_tcp_if_include wire)
	if [[ $("$mpiexec" --version) == *HYDRA* ]]; then
		flags=(-hosts "$subnet.1:2,$subnet.2:2" -launcher ssh -launcher-exec "$work/remote" -iface wire)
	fi
	"$work/remote" 1 "$(printf '%q ' exec timeout -k 5 150 "$mpiexec" "${flags[@]}" -n 4 "$@")" >"$work/out" 2>"$work/err" </dev/null
}

received() { ip netns exec "$prefix-2" cat /sys/class/net/wire/statistics/rx_bytes; }

# ranks lists the ranks that run on a host.
ranks() {
	for pid in $(ip netns pids "$prefix-$1"); do
		if [ "/proc/$pid/exe" -ef "$work/hosts" ]; then echo "$pid"; fi
	done
}

# await waits up to some seconds for a command to succeed.
await() {
	local deadline=$((SECONDS + $1))
	until "${@:2}"; do
		[ $SECONDS -lt $deadline ] || return 1
		sleep 0.1
	done
}

connected() { [[ $(ip -n "$prefix-$1" link show wire) == *"state UP"* ]]; }
started() { grep -qx "hosts=2 ranks=4" "$work/out"; }
gone() { [ -z "$(ranks 1)$(ranks 2)" ]; }

# agrees checks an example's last line against that of one embedded rank.
agrees() {
	job "$@" || fail "$mpiexec: $1 ended with status $?"
	[ "$(tail -1 "$work/out")" = "$("$@" -ranks 1 | tail -1)" ] || fail "$mpiexec: $1 differs from a run on one rank"
}

await 10 connected 1
await 10 connected 2

for mpiexec; do
	before=$(received)
	job "$work/hosts" || fail "$mpiexec: the job ended with status $?"
	started || fail "$mpiexec: the ranks are not on two hosts"
	[ $(($(received) - before)) -ge $((4 << 20)) ] || fail "$mpiexec: the messages did not cross the network"
	agrees "$work/heat" -n 24 -steps 10 -o "$work/heat.png"
	job "$work/heat" -n 24 -steps 5 -o "$work/heat.png" -save "$work/cube.npy" || fail "$mpiexec: saving ended with status $?"
	"$work/heat" -ranks 1 -n 24 -steps 5 -o "$work/heat.png" -save "$work/alone.npy" >/dev/null
	cmp "$work/cube.npy" "$work/alone.npy" || fail "$mpiexec: the saved file differs from that of one rank"
	agrees "$work/heat" -n 24 -steps 5 -o "$work/heat.png" -load "$work/cube.npy"
	agrees "$work/bfs"
	agrees "$work/farm" -tasks 3000
	job "$work/window.test" -test.run "TestRanks(CountAtomically|LockEachOtherOut)/one" -test.v || fail "$mpiexec: the windows failed"
	job "$work/suite.test" -test.run "^Test(Collectives|Programs|Neighborhoods|Windows)/host" -rapid.checks 40 || fail "$mpiexec: the property suite failed"
	echo "ok: $mpiexec: jobs across two hosts give the right answers"

	: >"$work/out"
	job "$work/hosts" forever &
	await 30 started || fail "$mpiexec: the endless job did not start"
	killed=$SECONDS status=0
	ranks 2 | xargs kill -KILL
	wait $! || status=$?
	[ $status != 0 ] || fail "$mpiexec: the job reported success after losing a host's ranks"
	await 10 gone && [ $((SECONDS - killed)) -le 20 ] || fail "$mpiexec: the other host's ranks went on"
	echo "ok: $mpiexec: killing one host's ranks ended the job in $((SECONDS - killed)) s, with status $status"
done
