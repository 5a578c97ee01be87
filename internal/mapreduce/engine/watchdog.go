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

const watchdogPrologue = `trap '' HUP INT TERM; told=; while read -r line; do [ "$line" ] || exit; told=$line; done; `

// startWatchdog takes the script that cancels, its environment, and its arguments from $0 on.
func startWatchdog(script string, env []string, args ...string) (w watchdog, err error) {
	w.shell = exec.Command("/bin/sh", append([]string{"-c", watchdogPrologue + script}, args...)...)
	w.shell.Env = env
	w.shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if w.alive, err = w.shell.StdinPipe(); err != nil {
		return w, err
	}
	return w, w.shell.Start()
}

// tell gives the script a word that was not known at the start, as $told.
func (w watchdog) tell(word string) { _, _ = io.WriteString(w.alive, word+"\n") }

// disarm says that there is nothing left to cancel.
func (w watchdog) disarm() { w.tell("") }

func (w watchdog) release() {
	_ = w.alive.Close()
	_ = w.shell.Wait() // workers that it missed stop when they find their batch withdrawn
}
