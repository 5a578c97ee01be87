package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"

	"mrfs/internal/base/interrupt"
	"mrfs/internal/cli/job"
	"mrfs/internal/mount/control"
	"mrfs/internal/output/rerun"
)

func execCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec JOB -- CMD...",
		Short: "Run a command with a private mount, and commit if it succeeds",
		Long: `Mount a job privately and atomically, and run CMD with $MRFS set to the mount.
If CMD exits 0 the outputs are committed. Otherwise nothing is published, and
mrfs exits as CMD did.` + jobHelp,
		Example: `  mrfs exec 'logs/*.gz' -o sorted -- sh -c 'sort "$MRFS"/in/main/* > "$MRFS"/out/main/all'`,
	}
	flags := job.Bind(cmd.Flags(), job.Mount, job.Shuffle)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dash := cmd.ArgsLenAtDash()
		if dash < 0 || dash == len(args) {
			return job.Usagef("no command given; put it after --, as in mrfs exec data.txt -- ./script.sh")
		}
		j, err := mountableJob(cmd, flags, 0, dash)
		if err != nil {
			return err
		}
		j.Atomic, j.ExactSizes = true, true
		return execWithMount(j, args[dash:])
	}
	return cmd
}

func execWithMount(j *job.Job, argv []string) error {
	// An exec that is killed with its server leaves its mount.
	const prefix = "mrfs-mount-"
	control.ClearDead(filepath.Join(control.Resolver{}.Real(j.Tmp), prefix))
	dir, err := os.MkdirTemp(j.Tmp, prefix)
	if err != nil {
		return fmt.Errorf("%w; check --tmp", err)
	}
	defer os.Remove(dir)
	signals := new(relay)
	server, err := startServer(serveOrder{Dir: dir, Job: j, Private: true, Command: argv}, signals.start)
	if err != nil {
		return cmp.Or(signals.status(), err)
	}
	if server.Mounted {
		if err := runAndCommit(dir, argv, signals); err != nil {
			server.end() // or a retry could find the outputs still locked
			return err
		}
	}
	rerun.Acknowledge(stores, server.Receipt, warn)
	return nil
}

// runAndCommit returns nil if, and only if, the server says that it has committed.
func runAndCommit(dir string, argv []string, signals *relay) error {
	client := control.Client{Say: say, Quiet: true}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "MRFS="+dir)
	err := signals.run(cmd)
	if err == nil {
		err = client.Commit(dir, true)
		if err == nil && signals.stoppedServer.Load() {
			say(interrupt.TooLate)
		}
	} else if causes, _ := os.ReadFile(filepath.Join(dir, "meta", "errors")); len(causes) > 0 {
		first, _, _ := strings.Cut(string(causes), "\n")
		say(first)
	}
	if err == nil {
		return nil
	}
	if signals.stoppedServer.Load() {
		if errors.Is(err, control.ErrInDoubt) {
			return err
		}
		say(interrupt.ErrInterrupted.Error())
		return signals.status()
	}
	if point, _ := control.Find(dir); point != nil {
		if abortErr := client.Abort(dir); abortErr != nil {
			say(abortErr.Error())
		}
	}
	return err
}

// A relay passes exec's signals on to its command. Before and after that runs they
// stop the server, which calls off a commit if it still can.
type relay struct {
	stoppedServer atomic.Bool

	mu      sync.Mutex
	command *os.Process
	last    syscall.Signal
}

// signalled is added to a signal's number to make an exit status.
const signalled = 128

func (r *relay) start(lifeline io.Closer) {
	signals := interrupt.Catch()
	go func() {
		for s := range signals {
			r.mu.Lock()
			r.last = s.(syscall.Signal)
			if r.command != nil {
				_ = r.command.Signal(s) // which may just have ended
			} else {
				r.stoppedServer.Store(true)
				_ = lifeline.Close()
			}
			r.mu.Unlock()
		}
	}()
}

// status is the exit status for the last signal, or nil if none has come.
func (r *relay) status() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last == 0 {
		return nil
	}
	return exitStatus(signalled + r.last)
}

// run fails with the command's status, or with a signal's if one came.
func (r *relay) run(cmd *exec.Cmd) error {
	const cannotRun = 127
	var err error
	r.mu.Lock()
	if r.last == 0 {
		err = cmd.Start()
		r.command = cmd.Process
	}
	r.mu.Unlock()
	if err != nil {
		say(err.Error())
		return exitStatus(cannotRun)
	}
	if cmd.Process == nil {
		return r.status()
	}
	_ = cmd.Wait() // its state says more
	r.mu.Lock()
	r.command = nil
	r.mu.Unlock()
	switch status := cmd.ProcessState.Sys().(syscall.WaitStatus); {
	case status.Signaled():
		return exitStatus(signalled + status.Signal())
	case status.ExitStatus() != 0:
		return exitStatus(status.ExitStatus())
	}
	return r.status()
}
