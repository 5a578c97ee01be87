// Package shell runs a user's shell command as a task: its pipelines fail if
// any stage does, and none of its processes outlives it or the caller.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Command is a shell script and its surroundings.
type Command struct {
	Script string
	Dir    string
	// Env is the whole environment.
	Env []string
	// Feed writes the standard input.
	Feed           func(*Stdin) error
	Stdout, Stderr io.Writer
}

// Run runs the command under bash, or sh where there is none. It fails if the
// command, Feed or a write of its output does, or with the cause that ends ctx.
func (c Command) Run(ctx context.Context) error {
	if bash, err := exec.LookPath("bash"); err == nil {
		return c.run(ctx, bash, true)
	}
	return c.run(ctx, "/bin/sh", false)
}

func (c Command) run(ctx context.Context, shell string, isBash bool) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	group, err := startGroup()
	if err != nil {
		return err
	}
	defer group.release()

	script, lingers := strict(c.Script, isBash)
	cmd := exec.Command(shell, "-c", script)
	if isBash {
		// Pipefail covers what cannot be seen in the text, as under eval.
		cmd = exec.Command(shell, "--norc", "-o", "pipefail", "-c", script, "bash")
	}
	cmd.Dir, cmd.Env = c.Dir, c.Env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group.leader.Process.Pid}
	pipes, err := startPiped(cmd, group.ended)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, group.kill)()

	var feeding, draining sync.WaitGroup
	feeding.Go(func() {
		defer pipes[0].close()
		stdin := &Stdin{pipe: pipes[0]}
		if err := c.Feed(stdin); err != nil && !stdin.unread {
			fail(err)
			group.kill() // before it can take the closed pipe for the input's end
		}
	})
	for i, w := range []io.Writer{c.Stdout, c.Stderr} {
		draining.Go(func() {
			defer pipes[1+i].close()
			if err := pipes[1+i].drain(w); err != nil {
				fail(err)
			}
		})
	}
	exit := cmd.Wait()
	if lingers && exit == nil {
		draining.Wait()
	}
	group.kill()
	draining.Wait()
	feeding.Wait()
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return explain(exit)
}

// startPiped starts cmd and returns our ends of its stdin, stdout and stderr.
func startPiped(cmd *exec.Cmd, ended int) (pipes []*pipe, err error) {
	var theirs []*os.File
	defer func() {
		for i, file := range theirs {
			_ = file.Close()
			if err != nil {
				pipes[i].close()
			}
		}
	}()
	for _, ours := range []int{1, 0, 0} {
		p, file, err := newPipe(ours, ended)
		if err != nil {
			return pipes, err
		}
		pipes, theirs = append(pipes, p), append(theirs, file)
	}
	pipes[0].enlarge()
	pipes[1].enlarge()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[0], theirs[1], theirs[2]
	return pipes, cmd.Start()
}

func explain(err error) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	status := exit.Sys().(syscall.WaitStatus)
	switch signal := unix.SignalName(syscall.Signal(status.ExitStatus() - 128)); {
	case status.Signaled() && status.Signal() == unix.SIGPIPE:
		return nil
	case status.Signaled():
		return fmt.Errorf("killed by %s", unix.SignalName(status.Signal()))
	case signal != "":
		return fmt.Errorf("%w (%s)", err, signal)
	}
	return err
}
