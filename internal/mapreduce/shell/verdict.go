package shell

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// reportFD is where a command's processes have the pipe for reports. It is above the
// descriptors that scripts choose for themselves, and below those that bash does for <(…).
const reportFD = 19

// The statuses that a shell gives.
const (
	statusCannotRun = 126
	statusNotFound  = 127
	statusSignalled = 128 // plus the signal's number
	lastSignal      = 64
)

// reports reads what a script's checks write. A grave failure is an error of Write:
// a command that was not found, could not run or died of a signal.
type reports struct {
	script  *script
	partial []byte
	// offset counts the bytes of whole lines.
	offset int64
	// killedAt is the offset at which we killed what was left of the command. Deaths reported
	// past it do not count. Those before it do, however late we read of them.
	killedAt atomic.Pointer[int64]
	// warning is about the first failure that was not grave.
	warning string
}

func (r *reports) Write(p []byte) (int, error) {
	r.partial = append(r.partial, p...)
	for {
		line, rest, whole := bytes.Cut(r.partial, []byte("\n"))
		if !whole {
			return len(p), nil
		}
		r.partial, r.offset = rest, r.offset+int64(len(line))+1
		killedAt := r.killedAt.Load()
		var number, status int
		if _, err := fmt.Sscan(string(line), &number, &status); err != nil || number < 0 || number >= len(r.script.checked) {
			return 0, fmt.Errorf("the command wrote to descriptor %d, which is mrfs's; use another", reportFD)
		}
		command := excerpt(r.script.checked[number])
		switch {
		case status == statusNoMatch && r.script.testsGrep:
		case status == statusSignalled+int(unix.SIGKILL) && killedAt != nil && r.offset > *killedAt:
		case status >= statusCannotRun && status <= statusSignalled+lastSignal && status != statusSignalled:
			return 0, fmt.Errorf("%w, from `%s`", statusError(status), command)
		case r.warning == "":
			r.warning = fmt.Sprintf("`%s` failed, and the commands after it went on; start with `set -e` to stop there, or add `|| true` to allow it", command)
		}
	}
}

// excerpt is the start of a command, on one line.
func excerpt(command string) string {
	const most = 80
	text := []rune(strings.Join(strings.Fields(command), " "))
	if len(text) > most {
		return string(text[:most]) + "…"
	}
	return string(text)
}

// explain words how the script's shell ended.
func (s *script) explain(err error) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	switch status := exit.Sys().(syscall.WaitStatus); {
	case status.Signaled():
		return fmt.Errorf("killed by %s", signalName(status.Signal()))
	case status.ExitStatus() == 1 && s.isPlain && s.isOneGrep:
		return nil
	case status.ExitStatus() == statusNoMatch && s.testsGrep:
		return statusError(1)
	default:
		return statusError(status.ExitStatus())
	}
}

func statusError(status int) error {
	meaning := signalName(syscall.Signal(status - statusSignalled))
	switch status {
	case statusCannotRun:
		meaning = "cannot be run"
	case statusNotFound:
		meaning = "not found"
	}
	if meaning == "" {
		return fmt.Errorf("exit status %d", status)
	}
	return fmt.Errorf("exit status %d (%s)", status, meaning)
}

func signalName(signal syscall.Signal) string {
	if signal == unix.SIGPIPE {
		return "SIGPIPE: it wrote to a pipe that had lost its reader, and stopped short"
	}
	return unix.SignalName(signal)
}
