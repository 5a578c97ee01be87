package runner

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mrfs/internal/mapreduce/shell"
	"mrfs/internal/output/spool"
	"mrfs/store"
)

// environment is this process's, with the task's own variables on top.
func (a *attempt) environment() ([]string, error) {
	outDir, err := a.files.OutDir()
	if err != nil {
		return nil, err
	}
	env := shell.Environ()
	set := func(name string, value any) { env = append(env, fmt.Sprintf("%s=%v", name, value)) }
	// Scripts take Hadoop's IDs apart at their underscores.
	jobID := strings.ReplaceAll(a.JobID, "-", "_")
	taskID := fmt.Sprintf("%s_%c_%06d", jobID, a.task.Kind, a.task.Index)
	set("MRFS_TASK", a.task.name())
	set("MRFS_ATTEMPT", a.task.Attempt)
	set("MRFS_OUT", outDir)
	set("MRFS_INPUT", "")
	set("MRFS_FILE", "")
	set("mapreduce_job_id", "job_"+jobID)
	set("mapreduce_job_maps", a.Maps)
	set("mapreduce_job_reduces", a.Shuffle.Reducers)
	set("mapreduce_task_id", "task_"+taskID)
	set("mapreduce_task_attempt_id", fmt.Sprintf("attempt_%s_%d", taskID, a.task.Attempt))
	set("mapreduce_task_partition", a.task.Index)
	set("mapreduce_task_ismap", a.task.Split != nil)
	if !a.ToStdout {
		set("mapreduce_task_output_dir", filepath.Join(outDir, mainOutput))
	}
	if s := a.task.Split; s != nil {
		part := s.Parts[0]
		uri := part.File.Path
		if store.TraitsOf(a.store, uri).OSPaths {
			uri = "file:" + uri
		}
		set("MRFS_INPUT", s.Input)
		set("MRFS_FILE", part.File.Path)
		set("mapreduce_map_input_file", uri)
		set("map_input_file", uri)
		set("mapreduce_map_input_start", part.Start)
		set("mapreduce_map_input_length", part.End-part.Start)
	}
	set("PWD", a.workDir)
	return append(a.conventions().Environment(env), a.Env...), nil
}

// settle chooses where commands run: in the caller's directory, if this machine
// has it, this user may enter it, and it holds every shipped file. Otherwise they
// get a private one with those files and a link to all else.
func (w *worker) settle() (leave func(), err error) {
	if _, err := os.Stat(w.Dir + "/."); err == nil && !slices.ContainsFunc(w.Files, w.isAway) {
		w.workDir = w.Dir
		return func() {}, nil
	}
	dir, err := spool.NewDir(w.Tmp)
	if err != nil {
		return nil, err
	}
	w.workDir, leave = dir.Path, func() { _ = dir.Remove() }
	if err := w.furnish(); err != nil {
		leave()
		return nil, err
	}
	return leave, nil
}

func (w *worker) furnish() error {
	for _, file := range w.Files {
		to := filepath.Join(w.workDir, file.Name)
		if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
			return err
		}
		if err := copyFile(w.store, file.Location, to); err != nil {
			return err
		}
		if err := os.Chmod(to, file.Mode|0o400); err != nil {
			return err
		}
	}
	entries, _ := os.ReadDir(w.Dir) // a node need not have it
	for _, entry := range entries {
		err := os.Symlink(filepath.Join(w.Dir, entry.Name()), filepath.Join(w.workDir, entry.Name()))
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// isAway reports whether the caller's directory lacks a shipped file, or cannot run it.
func (w *worker) isAway(file File) bool {
	here := filepath.Join(w.Dir, file.Name)
	if info, err := os.Stat(here); err != nil || file.Mode&^info.Mode()&0o100 != 0 {
		return true
	}
	if here == file.Location {
		return false
	}
	own, err := os.Open(here)
	if err != nil {
		return true
	}
	defer own.Close()
	same := &comparer{own}
	return copyTo(same, w.store, file.Location, 0) != nil || !same.atEnd()
}

// A comparer fails unless what is written is what it reads.
type comparer struct{ want io.Reader }

func (c *comparer) Write(data []byte) (int, error) {
	want := make([]byte, len(data))
	if _, err := io.ReadFull(c.want, want); err != nil || !bytes.Equal(data, want) {
		return 0, errors.New("the files differ")
	}
	return len(data), nil
}

func (c *comparer) atEnd() bool {
	_, err := c.want.Read(make([]byte, 1))
	return errors.Is(err, io.EOF)
}

// copyTo writes a stored file to w, from an offset on.
func copyTo(w io.Writer, st store.Store, loc string, offset int64) error {
	f, err := st.Open(loc)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	// Hiding w's ReadFrom keeps it from copying through a smaller buffer.
	_, err = io.CopyBuffer(struct{ io.Writer }{w}, io.NewSectionReader(f, offset, info.Size-offset), make([]byte, min(info.Size+1, 256<<10)))
	return err
}

func copyFile(st store.Store, from, to string) error {
	w, err := st.Create(to)
	if err != nil {
		return err
	}
	if err := copyTo(w, st, from, 0); err != nil {
		w.Abort()
		return err
	}
	return w.Finish()
}
