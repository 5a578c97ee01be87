package shell

import (
	"encoding/binary"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A group is a process group that cannot outlive this process. Its leader
// waits for the end of a pipe that only we hold, and then kills them all. It
// also keeps the group's ID from passing to a stranger before we have used it.
type group struct {
	leader *exec.Cmd
	// ended is an eventfd that turns readable once the group is killed.
	ended int
	kill  func()
}

func startGroup() (*group, error) {
	ended, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("eventfd", err)
	}
	leader := exec.Command("/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -KILL 0")
	leader.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err = leader.StdinPipe(); err == nil {
		err = leader.Start()
	}
	if err != nil {
		_ = unix.Close(ended)
		return nil, err
	}
	return &group{leader, ended, sync.OnceFunc(func() {
		_ = unix.Kill(-leader.Process.Pid, unix.SIGKILL)
		_, _ = unix.Write(ended, binary.NativeEndian.AppendUint64(nil, 1))
	})}, nil
}

func (g *group) release() {
	g.kill()
	_ = g.leader.Wait()
	_ = unix.Close(g.ended)
}
