package shell

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// This file is about writers: processes that a command leaves behind, such as those of
// `a &` and `>(a)`, and that may still add to its output. The command is not over until
// they are. Most commands leave none, which a few system calls show. Only the others
// have us search /proc.

// maxIdle is how long writers may do no work before they are killed.
const maxIdle = 10 * time.Second

// writers watches those of one command, once its shell has ended.
type writers struct {
	group *group
	// awaited are the pipes whose holders are writers, and others those whose holders need not be.
	awaited, others []*pipe
	pipes           pipes
	outDir          string
	maxIdle         time.Duration
	onWait          func(names string)
}

// wait returns once there are no writers. If they stop working, it returns the ones
// to kill, and a warning. When ctx ends, it returns only them.
func (w *writers) wait(ctx context.Context) (left []process, warning string) {
	// A process that another task is starting holds all our pipes for a moment.
	const moment = 20 * time.Millisecond
	alone := !slices.ContainsFunc(slices.Concat(w.awaited, w.others), func(p *pipe) bool { return !p.hangsUpWithin(moment) })
	dirs := realDirs(w.outDir)
	if alone && !slices.ContainsFunc(dirs, mayHaveWriter) {
		return nil, ""
	}

	meter := workMeter{lastWork: time.Now()}
	for pause := moment; ; pause = min(2*pause, w.maxIdle/40) {
		// The pipes are asked first, since a writer opens its file before it lets go of them.
		held := slices.IndexFunc(w.awaited, func(p *pipe) bool { return !p.hangsUpWithin(0) })
		holders, helpers := w.find(dirs)
		if held < 0 && len(holders) == 0 {
			// One may have handed its file to a child and ended, while we searched.
			if holders, helpers = w.find(dirs); len(holders) == 0 {
				return nil, ""
			}
		}
		if ctx.Err() != nil {
			return holders, ""
		}
		names := describe(holders)
		w.onWait(names)
		// Writers that wait for us, to give input or to take output, are not idle.
		if !w.pipes.stdin.waiting.Load() || w.pipes.stdout.buffered() > 0 {
			meter.lastWork = time.Now()
		}
		if meter.idleFor(slices.Concat(holders, helpers), w.pipes.stdout.total(), w.pipes.stderr.total()) >= w.maxIdle {
			return holders, fmt.Sprintf("%s held a task's output after its command had ended, did no work for %v, and was killed; "+
				"wait for it in the command, or send its output elsewhere", names, w.maxIdle)
		}
		if held >= 0 {
			w.awaited[held].hangsUpWithin(pause)
		} else {
			time.Sleep(pause)
		}
	}
}

// find returns the writers, and the command's other processes, which may be feeding them.
func (w *writers) find(dirs []string) (holders, helpers []process) {
	var pipes []string
	for _, p := range w.awaited {
		pipes = append(pipes, p.name())
	}
	isOutput := func(name string) bool {
		return slices.Contains(pipes, name) || slices.ContainsFunc(dirs, func(dir string) bool { return strings.HasPrefix(name, dir+"/") })
	}
	leader := w.group.leader.Process.Pid
	groups := map[int]bool{leader: true}
	for _, p := range processesSince(leader) {
		// A tool such as `sort -o FILE` or split may open its file only later.
		willWrite := p.group == leader && w.outDir != "" && strings.Contains(p.commandLine(), w.outDir+"/")
		switch {
		case p.group == syscall.Getpgrp():
		case willWrite || slices.ContainsFunc(p.written(), isOutput):
			holders, groups[p.group] = append(holders, p), true
		default:
			helpers = append(helpers, p)
		}
	}
	return holders, slices.DeleteFunc(helpers, func(p process) bool { return !groups[p.group] })
}

// describe names some processes, less the shells that only wait for others of them.
func describe(processes []process) string {
	var names []string
	for _, p := range processes {
		if slices.ContainsFunc(processes, func(child process) bool { return child.parent == p.pid }) {
			continue
		}
		name := "`" + excerpt(p.commandLine()) + "`"
		if strings.Contains(name, "__mrfs_") {
			name = "a subshell"
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		return "a process that mrfs cannot see"
	}
	slices.Sort(names)
	names = slices.Compact(names)
	return strings.Join(names[:min(len(names), 3)], " and ")
}

// realDirs returns the directories in outDir, some of which are links, as /proc spells them.
func realDirs(outDir string) (dirs []string) {
	entries, _ := os.ReadDir(outDir) // there may be none
	for _, entry := range entries {
		if dir, err := filepath.EvalSymlinks(filepath.Join(outDir, entry.Name())); err == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// mayHaveWriter is false if no file under dir is open for writing. The kernel grants a
// lease for reading only then.
func mayHaveWriter(dir string) bool {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		if _, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK); err == nil {
			_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_UNLCK)
		}
		return err
	}) != nil
}

// A workMeter tells processes that work from those that sleep, or only wake to say
// on stderr that they are alive. To work is to read, to write anywhere else, or to
// want a processor for more than a moment.
type workMeter struct {
	lastWork time.Time
	seen     map[id]usage
	// ticks were used since lastWork.
	ticks int64
	// written is by all processes so far. mostWritten is the peak of that, less stderr.
	written, mostWritten int64
	stdout               int64
}

type usage struct {
	ticks, read, written int64
	// running counts the samples in a row that found it so.
	running int
}

// idleFor takes a sample, given the bytes that have reached our pipes.
func (m *workMeter) idleFor(processes []process, stdout, stderr int64) time.Duration {
	const busyTicks, busySamples = 10, 3
	worked := stdout != m.stdout
	seen := make(map[id]usage, len(processes))
	for _, p := range processes {
		before, known := m.seen[p.id]
		now := usage{ticks: p.ticks}
		now.read, now.written = p.traffic()
		if p.running {
			now.running = before.running + 1
		}
		seen[p.id] = now
		m.ticks += now.ticks - before.ticks
		m.written += max(now.written-before.written, 0)
		worked = worked || known && now.read > before.read || now.running >= busySamples
	}
	if written := m.written - stderr; m.seen == nil || written > m.mostWritten {
		m.mostWritten, worked = written, true
	}
	if worked || m.ticks >= busyTicks {
		m.lastWork, m.ticks = time.Now(), 0
	}
	m.seen, m.stdout = seen, stdout
	return time.Since(m.lastWork)
}
