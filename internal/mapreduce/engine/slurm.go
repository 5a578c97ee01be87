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

	"mrfs/store"
)

// slurm runs a batch as a job array.
type slurm struct{}

const (
	// statusUnseen ends a script whose node cannot run the program.
	statusUnseen = 97
	slurmCancel  = `scancel --name="$0" ${told:+"--clusters=$told"}; rm -rf "$1"`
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
	env, revoke, err := store.Delegate(batch.Store, dir)
	if err != nil {
		return err
	}
	defer revoke()
	watchdog, err := startWatchdog(slurmCancel, slurmEnviron(), batch.Name, dir)
	if err != nil {
		return err
	}
	defer watchdog.release()
	submitted, err := submit(batch, dir, env)
	if err != nil {
		return err
	}
	if submitted.cluster != "" {
		watchdog.tell(submitted.cluster)
	}
	return submitted.await(ctx, batch.Note)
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

// slurmScript takes the directory with the program and the logs as its first argument.
// Slurm itself is given no path, since it fails in silence on one it cannot see.
func slurmScript(env []string) string {
	// Dash would drop the functions that bash has exported, such as module.
	script := "#!/bin/bash\n"
	if _, err := os.Stat("/bin/bash"); err != nil {
		script = "#!/bin/sh\n"
	}
	for _, variable := range env {
		script += "export " + quote(variable) + "\n"
	}
	return script + fmt.Sprintf(`[ -x "$1/mrfs" ] || exit %d
exec >>"$1/$SLURM_ARRAY_TASK_ID.log" 2>&1
mrfs_program=$1/mrfs; shift
exec "$mrfs_program" "$@" "$SLURM_ARRAY_TASK_ID"
`, statusUnseen)
}

func submit(batch Batch, dir string, env []string) (array, error) {
	indexes := fmt.Sprintf("--array=0-%d", batch.Size-1)
	if batch.AtOnce > 0 {
		indexes += "%" + strconv.Itoa(batch.AtOnce)
	}
	// A node whose prolog fails cancels a job that it may not requeue, by an ID that stands for
	// the whole array or, in Slurm 22.05, for nothing: the element then shows as running for ever.
	// The last of two flags wins, so the user can change only those before theirs.
	args := slices.Concat([]string{"--requeue", "--output=/dev/null", "--chdir=/"}, batch.Args,
		[]string{"--parsable", "--job-name=" + batch.Name, indexes, "/dev/stdin", dir}, batch.Command)
	// Never interrupted: a job submitted after its scancel would be left behind.
	reply, err := slurmCommand(context.Background(), slurmScript(env), "sbatch", args...)
	id, cluster, _ := strings.Cut(strings.TrimSpace(reply), ";")
	if _, notID := strconv.Atoi(id); err == nil && notID != nil {
		err = fmt.Errorf("sbatch printed %q, not a job's ID; check --engine-arg", reply)
	}
	return array{id: id, cluster: cluster, dir: dir}, err
}

// slurmEnviron leaves out a user's SQUEUE_PARTITION and the like, which would hide the job.
func slurmEnviron() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "SQUEUE_") || strings.HasPrefix(v, "SCANCEL_")
	})
}

func slurmCommand(ctx context.Context, stdin, name string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C is for us to handle
	cmd.Env = slurmEnviron()
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s failed (%w): %s", name, err, strings.Join(strings.Fields(stderr.String()), " "))
	}
	return string(stdout), nil
}
