package main

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"mrfs/internal/cli/job"
	"mrfs/internal/mount/control"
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
	lifeline, err := startServer(serveOrder{Dir: dir, Job: j, Private: true})
	if err != nil {
		return err
	}
	defer lifeline.Close()

	client := control.Client{Say: say, Quiet: true}
	if err = runInMount(dir, argv); err == nil {
		err = client.Commit(dir, true)
	} else if causes, _ := os.ReadFile(filepath.Join(dir, "meta", "errors")); len(causes) > 0 {
		first, _, _ := strings.Cut(string(causes), "\n")
		say(first)
	}
	if point, _ := control.Find(dir); point != nil {
		if abortErr := client.Abort(dir); abortErr != nil {
			say(abortErr.Error())
		}
	}
	return err
}

// runInMount fails with the command's status, or with a signal's if one came.
func runInMount(dir string, argv []string) error {
	const signalled, cannotRun = 128, 127
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "MRFS="+dir)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, endingSignals...)
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		say(err.Error())
		return exitStatus(cannotRun)
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // its state says more
		close(exited)
	}()
	var interruption error
	for {
		select {
		case s := <-signals:
			interruption = exitStatus(signalled + s.(syscall.Signal))
			_ = cmd.Process.Signal(s)
		case <-exited:
			switch status := cmd.ProcessState.Sys().(syscall.WaitStatus); {
			case status.Signaled():
				return exitStatus(signalled + status.Signal())
			case status.ExitStatus() != 0:
				return exitStatus(status.ExitStatus())
			}
			return interruption
		}
	}
}
