package shell

import (
	"encoding/binary"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A berth is a process group that cannot outlive this process. Commands use it one
// after another, since to make one costs as much as a small command does.
//
// Its leader has ended and is never reaped. So the group stays, and its ID cannot pass
// to a stranger, however often its members are killed. A watchdog outside it waits
// for the end of a pipe that only we hold, and then kills them once more.
type berth struct {
	leader, watchdog *exec.Cmd
	lifeline         *os.File
}

var idleBerths struct {
	sync.Mutex
	all []*berth
}

func takeBerth() (*berth, error) {
	for b := popBerth(); b != nil; b = popBerth() {
		if b.isWatched() {
			return b, nil
		}
		_, _, _ = b.lifeline.Close(), b.watchdog.Wait(), b.leader.Wait()
	}
	return newBerth()
}

func popBerth() (b *berth) {
	idleBerths.Lock()
	defer idleBerths.Unlock()
	if last := len(idleBerths.all) - 1; last >= 0 {
		b, idleBerths.all = idleBerths.all[last], idleBerths.all[:last]
	}
	return b
}

func newBerth() (*berth, error) {
	theirs, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	b := &berth{leader: inOwnGroup(":"), lifeline: lifeline}
	if err := b.leader.Start(); err != nil {
		_ = lifeline.Close()
		return nil, err
	}
	b.watchdog = inOwnGroup("trap '' HUP INT TERM; read _; kill -s KILL -- -" + strconv.Itoa(b.leader.Process.Pid))
	b.watchdog.Stdin = theirs
	if err := b.watchdog.Start(); err != nil {
		_, _ = lifeline.Close(), b.leader.Wait()
		return nil, err
	}
	return b, nil
}

func inOwnGroup(script string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// isWatched is false if someone has killed the watchdog.
func (b *berth) isWatched() bool {
	fds := []unix.PollFd{{Fd: int32(b.lifeline.Fd())}}
	_, _ = unix.Poll(fds, 0) // an interrupted poll reports nothing
	return fds[0].Revents == 0
}

// A group is one command's use of a berth.
type group struct {
	*berth
	// ended is an eventfd that turns readable once the group is killed.
	ended int
	kill  func()
}

func startGroup() (*group, error) {
	ended, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("eventfd", err)
	}
	b, err := takeBerth()
	if err != nil {
		_ = unix.Close(ended)
		return nil, err
	}
	return &group{b, ended, sync.OnceFunc(func() {
		_ = unix.Kill(-b.leader.Process.Pid, unix.SIGKILL)
		_, _ = unix.Write(ended, binary.NativeEndian.AppendUint64(nil, 1))
	})}, nil
}

func (g *group) release() {
	g.kill()
	_ = unix.Close(g.ended)
	idleBerths.Lock()
	defer idleBerths.Unlock()
	idleBerths.all = append(idleBerths.all, g.berth)
}
