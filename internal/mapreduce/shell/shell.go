// Package shell runs a user's shell command as a task. A failure anywhere in it is
// seen, it is over only when all that write its output are, and none of its processes
// outlives it or the caller.
package shell

import (
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// Descriptors is about how many a command takes in this process: 10 while it runs, and
// 5 more while it starts, which not all do at once.
const Descriptors = 11

// A Command is a shell script and its surroundings.
type Command struct {
	Script string
	Dir    string
	// Env is the whole environment.
	Env []string
	// Feed writes the standard input.
	Feed           func(*Stdin) error
	Stdout, Stderr io.Writer
	// OutDir, if set, holds directories whose files are the command's output too.
	OutDir string
	// Warn, if set, is told what is amiss in a command that succeeds. Each run words one fault alike.
	Warn func(message string)
	// Status, if set, is told what a command whose shell has ended still waits for.
	Status func(status string)

	// maxIdle replaces the constant, in tests.
	maxIdle time.Duration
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

	cmd, script, pipes, err := c.start(group, shell, isBash)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, group.kill)()

	var copying sync.WaitGroup
	copying.Go(func() {
		defer pipes.stdin.close()
		stdin := &Stdin{pipe: pipes.stdin}
		if err := c.Feed(stdin); err != nil && !stdin.unread {
			fail(err)
			group.kill() // before it can take the closed pipe for the input's end
		}
	})
	reports := &reports{script: script}
	for p, w := range map[*pipe]io.Writer{pipes.stdout: c.Stdout, pipes.stderr: c.Stderr, pipes.reports: reports} {
		defer p.close()
		copying.Go(func() {
			if err := p.drain(w); err != nil {
				fail(err)
			}
		})
	}

	var left []process
	var idleWarning string
	exit := cmd.Wait()
	if exit == nil {
		left, idleWarning = c.writers(group, pipes, script).wait(ctx)
	}
	reports.killedAt.Store(new(pipes.reports.total()))
	group.kill()
	for _, p := range left { // They may have left the group.
		p.kill()
	}
	copying.Wait()
	if err := cmp.Or(context.Cause(ctx), script.explain(exit)); err != nil {
		return err
	}
	for _, warning := range []string{reports.warning, idleWarning} {
		if warning != "" && c.Warn != nil {
			c.Warn(warning)
		}
	}
	return nil
}

// start leaves a plain command that will not start to the shell, which can run a
// script with no #! line, and explains the rest best.
func (c Command) start(g *group, shell string, isBash bool) (*exec.Cmd, *script, pipes, error) {
	text, script := strict(c.Script, isBash)
	start := func(cmd *exec.Cmd) (pipes, error) {
		cmd.Dir, cmd.Env = c.Dir, c.Env
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.leader.Process.Pid}
		return startPiped(cmd, g.ended)
	}
	if cmd := c.plainCommand(); cmd != nil {
		if started, err := start(cmd); err == nil {
			script.isPlain = true
			return cmd, script, started, nil
		}
	}
	cmd := exec.Command(shell, "-c", text)
	if isBash {
		// Pipefail covers what cannot be seen in the text, as under eval.
		cmd = exec.Command(shell, "--norc", "-o", "pipefail", "-c", text, "bash")
	}
	started, err := start(cmd)
	return cmd, script, started, err
}

func (c Command) writers(g *group, p pipes, s *script) *writers {
	w := &writers{
		group: g, pipes: p, outDir: c.OutDir, maxIdle: cmp.Or(c.maxIdle, maxIdle),
		awaited: []*pipe{p.stdout}, others: []*pipe{p.stderr, p.reports},
		onWait: func(names string) {
			if c.Status != nil {
				c.Status("waiting for " + names)
			}
		},
	}
	if s.substitutesOutput { // A >(command) is part of the task wherever it writes.
		w.awaited, w.others = append(w.awaited, w.others...), nil
	}
	return w
}

// pipes are our ends of a command's pipes.
type pipes struct{ stdin, stdout, stderr, reports *pipe }

// startPiped starts cmd with a pipe for each of its descriptors.
func startPiped(cmd *exec.Cmd, ended int) (_ pipes, err error) {
	var ours []*pipe
	var theirs []*os.File
	defer func() {
		for i, file := range theirs {
			_ = file.Close()
			if err != nil {
				ours[i].close()
			}
		}
	}()
	for _, ourEnd := range []int{1, 0, 0, 0} {
		p, file, err := newPipe(ourEnd, ended)
		if err != nil {
			return pipes{}, err
		}
		ours, theirs = append(ours, p), append(theirs, file)
	}
	ours[0].enlarge()
	ours[1].enlarge()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[0], theirs[1], theirs[2]
	cmd.ExtraFiles = append(make([]*os.File, reportFD-3), theirs[3])
	return pipes{ours[0], ours[1], ours[2], ours[3]}, cmd.Start()
}
