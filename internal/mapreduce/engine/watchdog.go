package engine

import (
	"io"
	"os/exec"
	"syscall"
)

// A watchdog is a shell that cancels a cluster's job when it is released or this
// process dies, however it dies. It leads a process group, and ignores Ctrl-C.
type watchdog struct {
	shell *exec.Cmd
	alive io.WriteCloser
}

// startWatchdog takes the script that cancels, and its arguments from $0 on.
func startWatchdog(script string, args ...string) (w watchdog, err error) {
	w.shell = exec.Command("/bin/sh", append([]string{"-c", "trap '' HUP INT TERM; read _ && exit; " + script}, args...)...)
	w.shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if w.alive, err = w.shell.StdinPipe(); err != nil {
		return w, err
	}
	return w, w.shell.Start()
}

// disarm says that there is nothing left to cancel.
func (w watchdog) disarm() { _, _ = io.WriteString(w.alive, "\n") }

func (w watchdog) release() {
	_ = w.alive.Close()
	_ = w.shell.Wait() // workers that it missed stop when they find their batch withdrawn
}
