package shell

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// A process is one as /proc showed it. Reading there fails if the process has ended
// or is another user's, and either way it then seems to hold and do nothing.
type process struct {
	id
	parent, group int
	// running includes waiting for a processor or a disk.
	running bool
	// ticks are hundredths of a second on a processor, less those of its children.
	ticks int64
}

// An id tells a process from a later one with its number.
type id struct {
	pid     int
	started int64
}

func (p id) path(name string) string { return fmt.Sprintf("/proc/%d/%s", p.pid, name) }

func findProcess(pid int) (p process, ok bool) {
	p.pid = pid
	stat, _ := os.ReadFile(p.path("stat"))
	// The fields follow the name, which may hold anything. proc(5) numbers them from 3.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < 20 {
		return p, false
	}
	field := func(n int) int64 {
		value, _ := strconv.ParseInt(fields[n-3], 10, 64)
		return value
	}
	p.parent, p.group, p.ticks, p.started = int(field(4)), int(field(5)), field(14)+field(15), field(22)
	p.running = fields[0] == "R" || fields[0] == "D"
	return p, true
}

// processesSince lists the processes that are no older than one that still runs.
func processesSince(pid int) (found []process) {
	oldest, _ := findProcess(pid)
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || pid == os.Getpid() {
			continue
		}
		if p, ok := findProcess(pid); ok && p.started >= oldest.started {
			found = append(found, p)
		}
	}
	return found
}

// written lists what the process has open for writing: paths, and names such as pipe:[123].
func (p id) written() (names []string) {
	entries, _ := os.ReadDir(p.path("fd"))
	for _, entry := range entries {
		// A link's own mode says how its file was opened.
		if info, err := entry.Info(); err == nil && info.Mode()&0o200 != 0 {
			name, _ := os.Readlink(p.path("fd/" + entry.Name()))
			names = append(names, name)
		}
	}
	return names
}

func (p id) commandLine() string {
	args, _ := os.ReadFile(p.path("cmdline"))
	return strings.TrimSpace(strings.ReplaceAll(string(args), "\x00", " "))
}

// traffic returns the bytes that its first thread has read, and those that it and its
// ended children have written. Children's reads are left out, as each reads its libraries.
func (p id) traffic() (read, written int64) {
	own, _ := os.ReadFile(p.path(fmt.Sprintf("task/%d/io", p.pid)))
	all, _ := os.ReadFile(p.path("io"))
	_, _ = fmt.Sscanf(string(own), "rchar: %d", &read)
	_, _ = fmt.Sscanf(string(all), "rchar: %d\nwchar: %d", new(int64), &written)
	return read, written
}

func (p id) kill() {
	// The handle is taken before the check, so that it cannot be a later process's.
	handle, err := os.FindProcess(p.pid)
	if err != nil {
		return
	}
	if now, ok := findProcess(p.pid); ok && now.id == p {
		_ = handle.Kill() // fails only if it has ended
	}
	_ = handle.Release()
}
