package main

import (
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"mrfs/internal/cli/job"
	"mrfs/store"
)

var endingSignals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}

// A serveOrder is what a server is started with.
type serveOrder struct {
	Dir string
	Job *job.Job
	// Private ends the mount, and removes Dir, when whoever started it ends.
	Private bool
	// Command is what exec will run in the mount.
	Command []string
	// Pipes have been read into files, which the server inherits.
	Pipes []store.Info
}

// A serverStart is what a server says when it has started.
type serverStart struct {
	// Mounted is false if the job turned out to be committed already.
	Mounted bool
	// Receipt, if set, is to be removed once the user knows of the commit.
	Receipt string
}

// A server is the process behind a mount, as its starter sees it.
type server struct {
	serverStart
	cmd      *exec.Cmd
	lifeline io.Closer
}

// end stops a private server, and waits until it has gone.
func (s *server) end() {
	_ = s.lifeline.Close()
	_ = s.cmd.Wait()
}

// readyFD is where a server says that it has started.
const readyFD = 3

// startServer runs mrfs again in a session of its own, and returns once that has
// mounted. Until then the server shares our stderr. Its stdin is a lifeline: it
// reads its order there, and sees there that we have ended. started, if set, is
// given the lifeline as soon as there is one.
func startServer(order serveOrder, started func(lifeline io.Closer)) (*server, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	spooled, err := order.spoolForServer()
	if err != nil {
		return nil, err
	}
	ready, readyEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer ready.Close()
	cmd := exec.Command(self, "serve-mount", "--", order.Dir)
	cmd.Stderr, cmd.ExtraFiles = os.Stderr, append([]*os.File{readyEnd}, spooled...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	err = cmd.Start()
	_ = readyEnd.Close()
	if err != nil {
		return nil, err
	}
	if gob.NewEncoder(stdin).Encode(order) == nil {
		if started != nil {
			started(stdin)
		}
		s := &server{cmd: cmd, lifeline: stdin}
		if gob.NewDecoder(ready).Decode(&s.serverStart) == nil {
			return s, nil
		}
	}
	if err = cmd.Wait(); cmd.ProcessState.ExitCode() > 0 {
		return nil, exitStatus(cmd.ProcessState.ExitCode())
	}
	return nil, fmt.Errorf("the server ended before it mounted: %w", err)
}

// serveMountCommand is the other end of startServer.
func serveMountCommand() *cobra.Command {
	return &cobra.Command{Use: "serve-mount", Hidden: true, RunE: func(*cobra.Command, []string) error {
		syscall.CloseOnExec(readyFD)
		var order serveOrder
		if err := gob.NewDecoder(os.Stdin).Decode(&order); err != nil {
			return job.Usagef("serve-mount is for mrfs itself; use mrfs mount")
		}
		inheritPipes(order.Pipes)
		closeInherited()
		if order.Private {
			defer os.Remove(order.Dir)
		}
		// Signals stay caught after ctx ends, since a commit may still be running.
		ctx, stop := signal.NotifyContext(context.Background(), endingSignals...)
		defer stop()
		ctx, end := context.WithCancel(ctx)
		defer end()
		var independent atomic.Bool
		go func() {
			if _, _ = io.Copy(io.Discard, os.Stdin); !independent.Load() {
				end()
			}
		}()
		return serve(ctx, order, nil, func(start serverStart) {
			independent.Store(!order.Private)
			holdWarnings()
			// Whoever reads our stderr would otherwise wait for us to end.
			_ = unix.Dup3(int(os.Stdout.Fd()), int(os.Stderr.Fd()), 0)
			ready := os.NewFile(readyFD, "ready")
			_ = gob.NewEncoder(ready).Encode(start) // to a starter that may have gone
			_ = ready.Close()
		})
	}}
}

// closeInherited keeps a script's lock or pipe from living on in the server.
// All that Go opens is marked close-on-exec.
func closeInherited() {
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > readyFD && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd)
		}
	}
}

func serveInForeground(order serveOrder) error {
	if _, err := openPipes(order.Job, false); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), endingSignals...)
	defer stop()
	return serve(ctx, order, say, func(serverStart) {})
}
