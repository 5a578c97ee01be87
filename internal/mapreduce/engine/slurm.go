package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"mrfs/store"
)

// slurm runs a batch as a job array.
type slurm struct{}

// The script's first argument is the directory with the program and the logs.
// Slurm itself is given no path, since it fails in silence on one it cannot see.
const (
	statusUnseen = 97
	slurmScript  = `#!/bin/sh
dir=$1; shift
[ -x "$dir/mrfs" ] || exit 97
exec "$dir/mrfs" "$@" "$SLURM_ARRAY_TASK_ID" >>"$dir/$SLURM_ARRAY_TASK_ID.log" 2>&1
`
	slowestPoll = 10 * time.Second
	// A controller may restart or fail over while its jobs go on.
	controllerPatience = 5 * time.Minute
)

func (slurm) Run(ctx context.Context, batch Batch) error {
	if _, err := exec.LookPath("sbatch"); err != nil {
		return errors.New("sbatch is not on PATH; run this where Slurm jobs are submitted")
	}
	dir, err := stageProgram(batch)
	defer os.RemoveAll(dir)
	if err != nil {
		return fmt.Errorf("cannot put the program where Slurm's nodes can run it: %w", err)
	}
	watchdog, err := startWatchdog(`scancel --name="$0"; rm -rf "$1"`, batch.Name, dir)
	if err != nil {
		return err
	}
	defer watchdog.release()
	id, err := submit(batch, dir)
	if err != nil {
		return err
	}
	answered := time.Now()
	for poll := 200 * time.Millisecond; ; poll = min(poll+poll/8, slowestPoll) {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(poll):
		}
		listing, err := slurmCommand(ctx, "", "squeue", "--noheader", "--array", "--states=all", "--jobs="+id,
			"--Format=ArrayTaskID:|,State:|,exit_code:|,NodeList:|")
		switch {
		case err == nil:
			answered = time.Now()
			if ended, err := outcome(listing, id, dir); ended {
				return err
			}
		case strings.Contains(err.Error(), "Invalid job id"):
			return nil // ended, and already forgotten
		case time.Since(answered) > controllerPatience:
			return err
		}
	}
}

// stageProgram copies this program into a new directory that the nodes share.
// They cannot run it from a remote store, so it then goes in the caller's directory.
func stageProgram(batch Batch) (dir string, err error) {
	parent := batch.Dir
	if !store.TraitsOf(batch.Store, parent).OSPaths {
		if parent, err = os.Getwd(); err != nil {
			return "", err
		}
	}
	if dir, err = os.MkdirTemp(parent, "."+batch.Name+"-"); err != nil {
		return "", err
	}
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return dir, err
	}
	defer self.Close()
	staged, err := os.OpenFile(filepath.Join(dir, "mrfs"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return dir, err
	}
	_, err = io.Copy(staged, self)
	return dir, errors.Join(err, staged.Close())
}

func submit(batch Batch, dir string) (id string, err error) {
	array := fmt.Sprintf("--array=0-%d", batch.Size-1)
	if batch.AtOnce > 0 {
		array += "%" + strconv.Itoa(batch.AtOnce)
	}
	// The last of two flags wins, so the user can change only those before theirs.
	args := slices.Concat([]string{"--no-requeue", "--output=/dev/null", "--chdir=/"}, batch.Args,
		[]string{"--parsable", "--job-name=" + batch.Name, array, "/dev/stdin", dir}, batch.Command)
	// Never interrupted: a job submitted after its scancel would be left behind.
	reply, err := slurmCommand(context.Background(), slurmScript, "sbatch", args...)
	id, _, _ = strings.Cut(strings.TrimSpace(reply), ";")
	if _, notID := strconv.Atoi(id); err == nil && notID != nil {
		err = fmt.Errorf("sbatch printed %q, not a job's ID; check --engine-arg", reply)
	}
	return id, err
}

func slurmCommand(ctx context.Context, stdin, name string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C is for us to handle
	// A user's SQUEUE_PARTITION and the like would hide the job.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SQUEUE_") })
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s failed (%w): %s", name, err, strings.Join(strings.Fields(stderr.String()), " "))
	}
	return string(stdout), nil
}

var endStates = []string{"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}

// outcome reads squeue's listing of an array. A fault that another try would
// only repeat ends the batch at once.
func outcome(listing, id, dir string) (ended bool, err error) {
	ended = true
	for line := range strings.Lines(listing) {
		fields := strings.Split(line, "|")
		if len(fields) < 4 {
			continue
		}
		index, state, node := fields[0], fields[1], fields[3]
		status, _ := strconv.Atoi(fields[2])
		switch {
		case !slices.Contains(endStates, state):
			ended = false
		case state == "CANCELLED":
			return true, fmt.Errorf("the Slurm job %s was cancelled", id)
		case syscall.WaitStatus(status).ExitStatus() == statusUnseen:
			return true, fmt.Errorf("node %s cannot see %s, or run programs there; use a directory that all nodes share", node, filepath.Dir(dir))
		case state != "COMPLETED":
			err = fmt.Errorf("%w: Slurm job %s_%s on %s ended as %s%s", ErrLost, id, index, node, state, lastWords(filepath.Join(dir, index+".log")))
		}
	}
	return ended, err
}

func lastWords(log string) string {
	text, _ := os.ReadFile(log) // a node that died may have left none
	if text = bytes.TrimSpace(text); len(text) == 0 {
		return ""
	}
	return ": " + string(text[bytes.LastIndexByte(text, '\n')+1:])
}
