package host

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A Holder is the process that holds a file or directory, as others can check on it.
// The zero Holder is one that left no name, like those of release 0.1.0.
type Holder struct {
	// These are hashes: of the machine's names, of the id of its boot, and of the
	// namespaces in which pid and started hold. One that cannot be learnt is 0.
	machine, boot, namespaces uint64
	pid                       int
	// started, in clock ticks since the boot, tells it from a later process with that pid.
	started uint64
	// remote means that it did not reach the file through a disk of its own.
	remote bool
}

// holderForm starts with its version, and can be part of a file's name.
const holderForm = "1-%x-%x-%x-%d-%d-%t"

func (h Holder) String() string {
	return fmt.Sprintf(holderForm, h.machine, h.boot, h.namespaces, h.pid, h.started, h.remote)
}

// ParseHolder reads what String gave. Other text is taken for a holder on another machine.
func ParseHolder(text string) (h Holder) {
	if text == "" {
		return h
	}
	if _, err := fmt.Sscanf(text, holderForm, &h.machine, &h.boot, &h.namespaces, &h.pid, &h.started, &h.remote); err != nil {
		return Holder{remote: true}
	}
	return h
}

// Self is this process, as the holder of something on the file system that has f.
func Self(f *os.File) Holder {
	h := thisProcess()
	h.remote = !OnOwnDisk(f)
	return h
}

var thisProcess = sync.OnceValue(func() Holder {
	name, _ := os.Hostname()
	machineID, _ := os.ReadFile("/etc/machine-id")
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	h := Holder{machine: hash(name + string(machineID)), boot: hash(string(bootID)), pid: os.Getpid()}
	// /proc may have been mounted for another namespace of pids.
	if pid, _ := os.Readlink("/proc/self"); pid == strconv.Itoa(h.pid) {
		pids, _ := os.Readlink("/proc/self/ns/pid")
		clocks, _ := os.Readlink("/proc/self/ns/time")
		h.namespaces = hash(pids + clocks)
		h.started, _, _ = readProcess(h.pid)
	}
	return h
})

func hash(text string) (sum uint64) {
	if text == "" {
		return 0
	}
	digest := sha256.Sum256([]byte(text))
	for _, b := range digest[:5] { // 40 bits keep names short
		sum = sum<<8 | uint64(b)
	}
	return sum
}

// readProcess also tells if the process has ended, and only waits to be reaped.
func readProcess(pid int) (started uint64, ended bool, err error) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return 0, false, err
	}
	const state, threads, startTime = 0, 17, 19 // counted from the end of the command's name
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= startTime {
		return 0, false, unix.EINVAL
	}
	started, err = strconv.ParseUint(fields[startTime], 10, 64)
	return started, fields[state] == "Z" && fields[threads] == "1", err
}

// Hold takes f's flock, which lasts until f is closed. It reports false if another process has
// that. Where flock is missing it does nothing, since [Holder.Fate] does not need it there.
func Hold(f *os.File) bool {
	return !errors.Is(unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// A Fate is what has become of a Holder.
type Fate int

// Unknown is the fate of a holder on another machine, or in another container.
const (
	Unknown Fate = iota
	Alive
	Dead
)

// Fate checks on the holder of f. Unless that is Alive, nobody on this machine can [Hold] f until it is closed.
func (h Holder) Fate(f *os.File) Fate {
	switch err := unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB); {
	case errors.Is(err, unix.EWOULDBLOCK):
		return Alive
	case err == nil && !h.remote && OnOwnDisk(f): // elsewhere a free flock proves nothing
		return Dead
	}
	switch self := thisProcess(); {
	case h.machine != self.machine || h.boot == 0 || self.boot == 0:
		return Unknown
	case h.boot != self.boot && untouchedSinceBoot(f):
		return Dead
	case h.boot != self.boot || h.namespaces != self.namespaces || h.namespaces == 0:
		return Unknown
	}
	started, ended, err := readProcess(h.pid)
	switch {
	case err == nil && started == h.started && !ended:
		return Alive
	case err == nil || errors.Is(unix.Kill(h.pid, 0), unix.ESRCH):
		return Dead
	}
	return Unknown // /proc may hide other users' processes
}

// untouchedSinceBoot tells this machine's earlier boot from a live clone of it, which has the same names.
func untouchedSinceBoot(f *os.File) bool {
	var up unix.Timespec
	info, err := f.Stat()
	return err == nil && unix.ClockGettime(unix.CLOCK_BOOTTIME, &up) == nil && time.Since(info.ModTime()) > time.Duration(up.Nano())
}
