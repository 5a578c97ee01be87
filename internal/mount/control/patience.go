package control

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"
)

const (
	// noteAfter is how long a client waits in silence.
	noteAfter = 2 * time.Second
	// killAfter is how long an abort waits for a sign of life.
	killAfter = 8 * time.Second
)

// call is Conn.Call with a note on what holds the answer up, and another
// whenever the server stops or goes on. work names what a running server waits for.
func (c Client) call(conn *Conn, request Request, work func() string) error {
	answer := make(chan error, 1)
	go func() { answer <- conn.Call(request) }()
	tick := time.NewTicker(noteAfter)
	defer tick.Stop()
	for first, wasStopped := true, false; ; first = false {
		select {
		case err := <-answer:
			for _, warning := range conn.Warnings {
				c.Say("warning: " + warning)
			}
			return err
		case <-tick.C:
		}
		stopped := isStopped(conn.server)
		switch {
		case stopped == wasStopped && !first:
		case stopped:
			c.Say(fmt.Sprintf("waiting for the mount's server, which is stopped; wake it with kill -CONT %d, or end it with mrfs unmount --abort", conn.server))
		case !c.Quiet:
			c.Say("waiting for " + work())
		}
		wasStopped = stopped
	}
}

// isStopped reports whether a signal or a debugger has stopped a process.
func isStopped(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return strings.Contains(strings.ToLower(string(status)), "\nstate:\tt")
}

// rouse returns nil once the mount's server shows life. Otherwise it ends the
// mount without the server's help, and says so.
func (c Client) rouse(point *Point) error {
	conn, err := point.Dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	if conn.server == 0 {
		return nil // we cannot signal it, so all that is left is to wait
	}
	server, err := os.FindProcess(conn.server)
	if err != nil {
		return err
	}
	if isStopped(conn.server) {
		c.Say(fmt.Sprintf("the mount's server (pid %d) is stopped; waking it to abort", conn.server))
		_ = server.Signal(syscall.SIGCONT) // if this fails, there is no answer below
	}
	answered := make(chan struct{})
	go func() {
		_ = conn.Call(Ping) // an older server hangs up, which shows life too
		close(answered)
	}()
	if within(noteAfter, answered) {
		return nil
	}
	c.Say(fmt.Sprintf("waiting for the mount's server (pid %d), which does not answer; it will be killed in %v", conn.server, killAfter-noteAfter))
	if within(killAfter-noteAfter, answered) {
		return nil
	}
	return cmp.Or(server.Kill(), point.Detach(), fmt.Errorf(
		"the server of %s did not answer, so it was killed and the mount cleared; nothing was committed, but files that it had delivered remain", point.Dir))
}

func within(patience time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(patience):
		return false
	}
}
